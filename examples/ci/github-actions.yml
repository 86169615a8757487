# Copy to .github/workflows/nyl.yml. README.md lists what to set up first.
name: nyl

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: '17 3 * * *'

permissions: {}

jobs:
  plan:
    # A fork's pull request gets no credentials, and can't be commented on.
    if: github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    permissions: {contents: read, pull-requests: write}
    strategy: &environments
      fail-fast: false
      matrix:
        environment: [staging, production]
    env: &environment
      NYL_ENVIRONMENT: ${{ matrix.environment }}
    steps:
      - uses: actions/checkout@v5
      - &install-tofu
        uses: opentofu/setup-opentofu@v1
        with: {tofu_version: 1.11.5, tofu_wrapper: false}
      - &install-nyl
        name: Install nyl
        env:
          ARCHIVE_URL: ${{ vars.NYL_ARCHIVE_URL }}
          ARCHIVE_SHA256: ${{ vars.NYL_ARCHIVE_SHA256 }}
        run: |
          mkdir "$RUNNER_TEMP/nyl" && cd "$RUNNER_TEMP/nyl"
          curl --fail --silent --show-error --location --output nyl.tar.gz "$ARCHIVE_URL"
          echo "$ARCHIVE_SHA256  nyl.tar.gz" | sha256sum --check
          tar --extract --file nyl.tar.gz --strip-components=1
          pwd >> "$GITHUB_PATH"
      # Sign in to your cloud here, read-only.
      - run: nyl plan -o markdown > "$RUNNER_TEMP/comment.md"
      - name: Comment on the pull request
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/comment.md"

  # This job's log shows the plans that the approver of the next one approves.
  review:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    permissions: {contents: read}
    strategy: *environments
    env: *environment
    steps:
      - uses: actions/checkout@v5
      - *install-tofu
      - *install-nyl
      # Sign in to your cloud here, read-only.
      - run: nyl plan -o json > "$RUNNER_TEMP/review.json"
      - uses: actions/upload-artifact@v4
        with:
          name: review-${{ matrix.environment }}
          path: ${{ runner.temp }}/review.json

  apply:
    needs: review
    runs-on: ubuntu-latest
    # It waits here for the environment's required reviewers.
    environment: ${{ matrix.environment }}
    permissions: {contents: write}
    strategy: *environments
    env: *environment
    steps:
      - uses: actions/checkout@v5
      - *install-tofu
      - *install-nyl
      - uses: actions/download-artifact@v5
        with:
          name: review-${{ matrix.environment }}
          path: ${{ runner.temp }}
      # Sign in to your cloud here, with the right to change things.
      - run: >-
          nyl reconcile --approve-plan "$RUNNER_TEMP/review.json" --allow-teardown --wait-lease 30m
          --approved-by "a required reviewer of $NYL_ENVIRONMENT"

  # Drift exits 2, which fails the job.
  verify:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    permissions: {contents: write}
    strategy: *environments
    env: *environment
    steps:
      - uses: actions/checkout@v5
      - *install-tofu
      - *install-nyl
      # Sign in to your cloud here, read-only.
      - run: nyl verify --wait-lease 30m -o markdown >> "$GITHUB_STEP_SUMMARY"
