# Turn on "Pipelines must succeed" to make this a required check. For approvals in comments, set the
# masked variable GITLAB_TOKEN to a token with only the read_api scope.
.landgate:
  stage: @STAGE@
  image: @IMAGE@
  inherit:
    default: [tags]
  variables:
    GIT_DEPTH: "0"
    LANDGATE_RELEASE: https://github.com/@HOME@/releases/download/v@VERSION@
  before_script:
    - tools=$(mktemp -d) && export PATH="$tools:$PATH"
    - curl -fsSL --retry 3 "$LANDGATE_RELEASE/landgate-$(uname -m)-unknown-linux-musl.tar.gz" | tar -xz -C "$tools" landgate
    - |
      target=$CI_MERGE_REQUEST_TARGET_BRANCH_NAME
      git fetch origin "+refs/heads/$target:refs/remotes/origin/$target"
      base=origin/$target
      head=${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}
      # In a merge train the change lands on the one ahead of it.
      if [ "$CI_MERGE_REQUEST_EVENT_TYPE" = merge_train ] && [ "$(git rev-parse -q --verify HEAD^2)" = "$head" ]; then
        base=$(git rev-parse HEAD^1)
      fi

landgate:
  extends: .landgate
  needs: []
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    LANDGATE_CACHE_DIR: $CI_PROJECT_DIR/.landgate-cache
  cache:
    key: landgate
    paths: [.landgate-cache]
    when: always
  script:
@STEPS@
    - rm -rf landgate-reports
    - >-
      landgate check --base "$base" --head "$head"
      --report json=landgate-reports/verdict.json
      --report html=landgate-reports/report.html
      --report junit=landgate-reports/junit.xml
      --report gitlab=landgate-reports/code-quality.json
  artifacts:
    when: always
    expose_as: landgate report
    paths: [landgate-reports/]
    reports:
      junit: landgate-reports/junit.xml
      codequality: landgate-reports/code-quality.json

# Signs a passing verdict for the server's pre-receive hook, and runs no candidate code. It is off
# until the variable LANDGATE_SIGN is `true`. A merge request can edit any job that is defined in its
# own project, so first move this file to a project that authors cannot write to.
landgate-sign:
  extends: .landgate
  needs: [landgate]
  environment:
    name: landgate-signing
    action: access
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $LANDGATE_SIGN == "true"
  script:
    - chmod 600 "$LANDGATE_SIGNING_KEY"
    - >-
      landgate attest sign --verdict landgate-reports/verdict.json --key "$LANDGATE_SIGNING_KEY"
      --base "$base" --head "$head" --ref "$target"
    - landgate attest push origin
