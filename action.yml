name: landgate
description: Judge a pull request by running its tests, breaking its code and reading its diff
branding:
  icon: git-merge
  color: green

inputs:
  args:
    description: Further arguments for `landgate check`, separated by spaces, such as `--strict`
    default: ""
  version:
    description: >-
      The release to download, such as `v0.1.0`, or `installed` for the landgate on PATH. By default
      it is the tag that this action is used at; at any other ref, the action's own source is built.
    default: ""
  token:
    description: Reads approvals in the pull request. It needs `pull-requests` read access.
    default: ${{ github.token }}
  artifact:
    description: The name under which the reports are uploaded; empty for no upload
    default: landgate
  cache:
    description: Whether the instrumented builds are kept between runs
    default: "true"
  check:
    description: Set to `false` to only put landgate on PATH
    default: "true"

outputs:
  decision:
    description: pass, block or undecided
    value: ${{ steps.check.outputs.decision }}
  reports:
    description: The folder that holds verdict.json, report.html, report.sarif and junit.xml
    value: ${{ steps.check.outputs.reports }}

runs:
  using: composite
  steps:
    - name: Install landgate
      if: inputs.version != 'installed'
      shell: bash
      env:
        VERSION: ${{ inputs.version }}
        ACTION_REF: ${{ github.action_ref }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/install.sh"

    - name: Restore the build cache
      id: cache
      if: inputs.check != 'false' && inputs.cache == 'true'
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/landgate-cache
        key: landgate-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('**/Cargo.lock', '**/go.sum') }}
        restore-keys: landgate-${{ runner.os }}-${{ runner.arch }}-

    - name: Judge the change
      id: check
      if: inputs.check != 'false'
      shell: bash
      env:
        LANDGATE_ARGS: ${{ inputs.args }}
        LANDGATE_BASE: ${{ github.event.merge_group.base_sha }}
        LANDGATE_HEAD: ${{ github.event.pull_request.head.sha || github.sha }}
        LANDGATE_CACHE_DIR: ${{ runner.temp }}/landgate-cache
        GH_TOKEN: ${{ inputs.token }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/check.sh"

    # A blocked change is the one that will be checked again, so its builds are kept too.
    - name: Save the build cache
      if: ${{ !cancelled() && steps.cache.outcome == 'success' && steps.cache.outputs.cache-hit != 'true' && steps.check.outputs.built == 'true' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/landgate-cache
        key: ${{ steps.cache.outputs.cache-primary-key }}

    - name: Upload the reports
      if: ${{ !cancelled() && inputs.artifact != '' && steps.check.outputs.reports != '' }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.check.outputs.reports }}
        overwrite: true
