- id: landgate
  name: landgate
  description: Judge the commits that are about to be pushed
  # pre-commit names the pushed commit, which need not be the one that is checked out.
  entry: sh -c 'exec landgate check --head "${PRE_COMMIT_TO_REF:-${PRE_COMMIT_LOCAL_BRANCH:-HEAD}}" "$@"' landgate
  language: rust
  stages: [pre-push, manual]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: "3.2.0"

- id: landgate-system
  name: landgate
  description: The same, with the landgate that is on PATH
  entry: sh -c 'exec landgate check --head "${PRE_COMMIT_TO_REF:-${PRE_COMMIT_LOCAL_BRANCH:-HEAD}}" "$@"' landgate
  language: system
  stages: [pre-push, manual]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: "3.2.0"
