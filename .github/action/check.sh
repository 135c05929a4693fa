#!/usr/bin/env bash
# Run the gate, hand its reports to the runner, and end with its exit code.
set -euo pipefail

# Outside the checkout, where the judged change cannot have put a report of its own.
reports=$(mktemp -d "$RUNNER_TEMP/landgate-reports.XXXXXX")
# A YAML block can put the arguments on several lines. They are split, and patterns expanded.
# shellcheck disable=SC2206
args=(${LANDGATE_ARGS:-})
given() { [[ " ${args[*]:-} " =~ \ $1[\ =] ]]; }
if [[ -n ${LANDGATE_BASE:-} ]] && ! given --base; then args+=(--base "$LANDGATE_BASE"); fi
if ! given --head; then args+=(--head "$LANDGATE_HEAD"); fi

code=0
landgate check "${args[@]}" \
  --report "json=$reports/verdict.json" \
  --report "html=$reports/report.html" \
  --report "sarif=$reports/report.sarif" \
  --report "junit=$reports/junit.xml" \
  --report "markdown=$reports/summary.md" \
  --report "github=$reports/annotations.txt" || code=$?

if [[ -f $reports/annotations.txt ]]; then cat "$reports/annotations.txt"; fi
if [[ -f $reports/summary.md ]]; then cat "$reports/summary.md" >>"$GITHUB_STEP_SUMMARY"; fi
case $code in
  0) decision=pass ;;
  1) decision=block ;;
  *) decision=undecided ;;
esac
{
  echo "decision=$decision"
  echo "reports=$reports"
  if [[ -d $LANDGATE_CACHE_DIR ]]; then echo "built=true"; fi
} >>"$GITHUB_OUTPUT"
exit "$code"
