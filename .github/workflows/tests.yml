# `make test` for each change, and once a week the slow tests too.
name: tests
on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: ${{ (github.event_name == 'push' || github.event_name == 'pull_request') && 30 || 90 }}
    env:
      TARGET: ${{ (github.event_name == 'push' || github.event_name == 'pull_request') && 'test' || 'test-all' }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install actionlint
        run: |
          go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.7
          echo "$(go env GOPATH)/bin" >> "$GITHUB_PATH"
      - run: .ci/run "$TARGET"
