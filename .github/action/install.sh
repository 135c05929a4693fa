#!/usr/bin/env bash
# Put landgate on the job's PATH: a release's binary, or else a build of the action's own source.
set -euo pipefail

root=$(mktemp -d "$RUNNER_TEMP/landgate.XXXXXX")
mkdir "$root/bin"
version=${VERSION:-}
if [[ -z $version && ${ACTION_REF:-} =~ ^v[0-9]+\.[0-9]+\.[0-9]+$ ]]; then
  version=$ACTION_REF
fi

case "$RUNNER_OS-$RUNNER_ARCH" in
  Linux-X64) target=x86_64-unknown-linux-musl ;;
  Linux-ARM64) target=aarch64-unknown-linux-musl ;;
  macOS-X64) target=x86_64-apple-darwin ;;
  macOS-ARM64) target=aarch64-apple-darwin ;;
  *)
    echo "::error::landgate does not run on $RUNNER_OS $RUNNER_ARCH. Use a Linux or macOS runner."
    exit 2
    ;;
esac

if [[ -n $version ]]; then
  cd "$root"
  archive=landgate-$target.tar.gz
  release=$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/v${version#v}
  curl --fail --silent --show-error --location --retry 3 --remote-name-all \
    "$release/$archive" "$release/$archive.sha256"
  shasum --algorithm 256 --check "$archive.sha256"
  tar -xzf "$archive" -C bin landgate
else
  # From its own folder, so that the judged project's cargo settings and toolchain file are not read.
  cd "$GITHUB_ACTION_PATH"
  cargo install --locked --path . --root "$root" --target-dir "$root/target"
fi
echo "$root/bin" >>"$GITHUB_PATH"
