# Make the `landgate` job a required check. Give it no `if:` and no path filter: GitHub counts a
# skipped job as passed.
name: landgate

on:
  pull_request:
    # `edited` covers a change of the target branch.
    types: [opened, synchronize, reopened, edited]
  merge_group:

permissions:
  contents: read
  pull-requests: read

concurrency:
  group: landgate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  landgate:
    runs-on: ubuntu-latest
    timeout-minutes: 75
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
@STEPS@
      - uses: @HOME@@v@VERSION@
