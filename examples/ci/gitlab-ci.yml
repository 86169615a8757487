# Copy to .gitlab-ci.yml. README.md lists what to set up first.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

stages: [plan, apply]

default:
  image: $NYL_IMAGE

plan:
  stage: plan
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  parallel: &environments
    matrix:
      - NYL_ENVIRONMENT: [staging, production]
  script:
    - nyl plan -o markdown > nyl-comment.md
  # This runs after a failed plan too.
  after_script:
    - >-
      curl --fail --silent --show-error --output /dev/null --header "PRIVATE-TOKEN: $NYL_COMMENT_TOKEN"
      --data-urlencode body@nyl-comment.md
      "$CI_API_V4_URL/projects/$CI_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"

# This job's log shows the plans that whoever starts the next one approves.
review:
  stage: plan
  rules:
    - if: $CI_PIPELINE_SOURCE == "push"
  parallel: *environments
  script:
    - nyl plan -o json > "nyl-review-$NYL_ENVIRONMENT.json"
  artifacts:
    paths: [nyl-review-*.json]
    expire_in: 1 week

apply:
  stage: apply
  rules:
    - if: $CI_PIPELINE_SOURCE == "push"
      when: manual
  parallel: *environments
  # Only those who may deploy to the protected environment can start the job.
  environment: $NYL_ENVIRONMENT
  script:
    - nyl reconcile --approve-plan "nyl-review-$NYL_ENVIRONMENT.json" --allow-teardown --wait-lease 30m

# Drift exits 2, which fails the job.
verify:
  stage: plan
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  parallel: *environments
  script:
    - nyl verify --wait-lease 30m
