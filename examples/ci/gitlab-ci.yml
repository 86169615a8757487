# Copy to .gitlab-ci.yml. README.md lists what to set up first.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

default:
  image: $NYL_IMAGE

plan:
  rules: &merge-request
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_EVENT_TYPE != "merge_train"
  resource_group: plan-$CI_MERGE_REQUEST_IID
  script:
    - nyl pr plan

# GitLab starts no pipeline for an approval, so the approver starts this job.
check:
  stage: deploy
  rules:
    - if: $CI_MERGE_REQUEST_EVENT_TYPE == "merge_train"
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: manual
      allow_failure: false
  script:
    - nyl pr check

staging:
  rules: &merged-or-by-hand
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $CI_PIPELINE_SOURCE != "schedule"
  environment: staging
  script:
    - nyl reconcile -e staging --approve-reviews --allow-teardown --wait-lease 30m

production:
  stage: deploy
  needs: [staging]
  rules: *merged-or-by-hand
  environment: production
  script:
    - nyl promote -e production --approve-reviews --allow-teardown --wait-lease 30m

# Drift exits 2, which fails the job.
drift:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - nyl verify --all-environments --wait-lease 30m

# Delete the last two jobs if you have no previews.
preview:
  rules: *merge-request
  environment: &preview {name: preview, action: prepare}
  resource_group: preview-$CI_MERGE_REQUEST_IID
  script:
    - nyl preview up --allow-teardown

preview-gc:
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" || $CI_PIPELINE_SOURCE == "schedule"
  environment: *preview
  script:
    - nyl preview gc
