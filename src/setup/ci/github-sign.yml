# Signs passing verdicts for a server's pre-receive hook. It does nothing until the repository
# variable LANDGATE_SIGN is `true`; with no such server, delete this file.
#
# GitHub runs this file from the default branch, and it checks out no candidate code. Keep the
# secret LANDGATE_SIGNING_KEY in the environment `landgate-signing`, limited to that branch.
name: landgate-sign

on:
  workflow_run:
    workflows: [landgate]
    types: [completed]

permissions: {}

jobs:
  sign:
    if: >-
      vars.LANDGATE_SIGN == 'true'
      && github.event.workflow_run.conclusion == 'success'
      && github.event.workflow_run.event == 'pull_request'
      && github.event.workflow_run.head_repository.full_name == github.repository
    runs-on: ubuntu-latest
    environment: landgate-signing
    permissions:
      actions: read
      contents: write
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - uses: @HOME@@v@VERSION@
        with:
          check: "false"
      - uses: actions/download-artifact@v7
        with:
          name: landgate
          path: ${{ runner.temp }}/reports
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - name: Sign and push the verdict
        env:
          BRANCH: ${{ github.event.repository.default_branch }}
          CANDIDATE: ${{ github.event.workflow_run.head_sha }}
          KEY: ${{ secrets.LANDGATE_SIGNING_KEY }}
        run: |
          if ! git diff --quiet "origin/$BRANCH...$CANDIDATE" -- .github; then
            echo "::error::The change edits .github, so its own run cannot vouch for it. Sign it by hand."
            exit 1
          fi
          (umask 077 && printf '%s\n' "$KEY" >"$RUNNER_TEMP/key")
          landgate attest sign --verdict "$RUNNER_TEMP/reports/verdict.json" --key "$RUNNER_TEMP/key" \
            --base "origin/$BRANCH" --head "$CANDIDATE" --ref "$BRANCH"
          landgate attest push origin
