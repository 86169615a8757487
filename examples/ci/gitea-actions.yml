# Copy to .gitea/workflows/nyl.yml, or .forgejo/workflows/nyl.yml. README.md lists what to set up first.
name: nyl

on:
  pull_request:
  pull_request_review:
  push:
    branches: [main]
  workflow_dispatch:
  schedule:
    - cron: '17 3 * * *'

env:
  NYL_FORGE_TOKEN: ${{ secrets.NYL_FORGE_TOKEN }}

jobs:
  # A fork's pull request gets no credentials, and nyl does not plan it.
  plan:
    if: github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    container: ${{ vars.NYL_IMAGE }}
    permissions: {contents: read}
    steps:
      - uses: actions/checkout@v4
      # Sign in to your cloud here, read-only.
      - run: nyl pr plan

  check:
    if: github.event_name == 'pull_request_review' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    container: ${{ vars.NYL_IMAGE }}
    permissions: {contents: read}
    steps:
      - uses: actions/checkout@v4
      # Sign in to your cloud here, read-only.
      - run: nyl pr check

  staging:
    if: github.event_name == 'push' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    container: ${{ vars.NYL_IMAGE }}
    permissions: {contents: write}
    steps:
      - uses: actions/checkout@v4
      # Sign in to your cloud here, with the right to change staging.
      - run: nyl reconcile -e staging --approve-reviews --allow-teardown --wait-lease 30m

  production:
    needs: staging
    runs-on: ubuntu-latest
    container: ${{ vars.NYL_IMAGE }}
    permissions: {contents: write}
    steps:
      - uses: actions/checkout@v4
      # Sign in to your cloud here, with the right to change production.
      - run: nyl promote -e production --approve-reviews --allow-teardown --wait-lease 30m

  # Drift exits 2, which fails the job.
  drift:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    container: ${{ vars.NYL_IMAGE }}
    permissions: {contents: write}
    steps:
      - uses: actions/checkout@v4
      # Sign in to your cloud here, read-only.
      - run: nyl verify --all-environments --wait-lease 30m

  # Delete the last two jobs if you have no previews.
  preview:
    if: github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    container: ${{ vars.NYL_IMAGE }}
    permissions: {contents: write}
    steps:
      - uses: actions/checkout@v4
      # Sign in to your cloud here, with the right to change previews only.
      - run: nyl preview up --allow-teardown --wait-lease 30m

  preview-gc:
    if: github.event_name == 'push' || github.event_name == 'schedule'
    runs-on: ubuntu-latest
    container: ${{ vars.NYL_IMAGE }}
    permissions: {contents: write}
    steps:
      - uses: actions/checkout@v4
      # Sign in to your cloud here, with the right to change previews only.
      - run: nyl preview gc
