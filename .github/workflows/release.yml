# A tag `vX.Y.Z` builds a binary and a wheel for each platform, and attaches them to a GitHub
# release. Publishing to PyPI and crates.io is off until the variable PUBLISH is `true`, and uses
# their trusted publishing from the environment `release`.
name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-latest, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-latest, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - name: Build the wheel and the binary
        run: |
          rustup target add "$TARGET"
          tags=()
          if [[ $RUNNER_OS == Linux ]]; then
            # The binary is static, so one wheel serves both C libraries.
            tags=(--compatibility manylinux_2_17 musllinux_1_1)
            export TARGET_CC=musl-gcc "CC_${TARGET//-/_}=musl-gcc"
          fi
          pipx run maturin build --release --locked --target "$TARGET" --out dist "${tags[@]}"
      - name: Try the wheel, and pack its binary
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install dist/*.whl
          cp "$RUNNER_TEMP/venv/bin/landgate" .
          test "$(./landgate --version)" = "landgate ${GITHUB_REF_NAME#v}"
          tar -czf "dist/landgate-$TARGET.tar.gz" landgate README.md LICENSE-APACHE LICENSE-MIT
          cd dist && shasum --algorithm 256 "landgate-$TARGET.tar.gz" >"landgate-$TARGET.tar.gz.sha256"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: dist

  release:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*

  publish:
    needs: release
    if: vars.PUBLISH == 'true'
    runs-on: ubuntu-latest
    environment: release
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - id: crates
        uses: rust-lang/crates-io-auth-action@v1
      - env:
          CARGO_REGISTRY_TOKEN: ${{ steps.crates.outputs.token }}
        run: cargo publish --locked
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - run: rm dist/*.tar.gz*
      - uses: pypa/gh-action-pypi-publish@release/v1
