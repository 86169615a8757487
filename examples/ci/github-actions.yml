# Copy to .github/workflows/nyl.yml. README.md lists what to set up first.
name: nyl

on:
  pull_request:
  pull_request_review:
  merge_group:
  push:
    branches: [main]
  workflow_dispatch:
  schedule:
    - cron: '17 3 * * *'

permissions: {}

env:
  NYL_FORGE_TOKEN: ${{ github.token }}

jobs:
  # A fork's pull request gets no credentials, and nyl does not plan it.
  plan:
    if: github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    permissions: {contents: read, pull-requests: write, statuses: write}
    concurrency: plan-${{ github.event.number }}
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
      - run: nyl pr plan

  check:
    if: >-
      github.event_name == 'merge_group' ||
      github.event_name == 'pull_request_review' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    permissions: {contents: read, pull-requests: read, statuses: write}
    concurrency: check-${{ github.ref }}
    steps:
      - uses: actions/checkout@v5
      - *install-tofu
      - *install-nyl
      # Sign in to your cloud here, read-only.
      - run: nyl pr check

  staging:
    if: github.event_name == 'push' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    environment: staging
    permissions: {contents: write, pull-requests: write, statuses: write}
    steps:
      - uses: actions/checkout@v5
      - *install-tofu
      - *install-nyl
      # Sign in to your cloud here, with the right to change staging.
      - run: nyl reconcile -e staging --approve-reviews --allow-teardown --wait-lease 30m

  production:
    needs: staging
    runs-on: ubuntu-latest
    environment: production
    permissions: {contents: write, pull-requests: write, statuses: write}
    steps:
      - uses: actions/checkout@v5
      - *install-tofu
      - *install-nyl
      # Sign in to your cloud here, with the right to change production.
      - run: nyl promote -e production --approve-reviews --allow-teardown --wait-lease 30m

  # Drift exits 2, which fails the job.
  drift:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    permissions: {contents: write}
    steps:
      - uses: actions/checkout@v5
      - *install-tofu
      - *install-nyl
      # Sign in to your cloud here, read-only.
      - run: nyl verify --all-environments --wait-lease 30m --out "markdown=$GITHUB_STEP_SUMMARY"

  # Delete the last two jobs if you have no previews.
  preview:
    if: github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    environment: preview
    permissions: {contents: write, pull-requests: write}
    concurrency: preview-${{ github.event.number }}
    steps:
      - uses: actions/checkout@v5
      - *install-tofu
      - *install-nyl
      # Sign in to your cloud here, with the right to change previews only.
      - run: nyl preview up --allow-teardown

  preview-gc:
    if: github.event_name == 'push' || github.event_name == 'schedule'
    runs-on: ubuntu-latest
    environment: preview
    permissions: {contents: write, pull-requests: write}
    steps:
      - uses: actions/checkout@v5
      - *install-tofu
      - *install-nyl
      # Sign in to your cloud here, with the right to change previews only.
      - run: nyl preview gc
