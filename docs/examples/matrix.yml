# Runs one plan on several machines, and writes `bench decide` to the job summary.
# Copy it to .github/workflows/ in a repository that has bench at its root.
name: bench
on: workflow_dispatch

permissions:
  contents: read

env:
  BACKENDS: cpu,onnx
  # The same flags draw the same sentences on every machine.
  PLAN: --corpus short --sentences 4 --processes 6
  TRAFFIC: --repeat-rate 0.1 --requests 1000

jobs:
  measure:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install
        run: pip install -c constraints.txt ".[onnx]"
      - name: Measure
        env:
          RUNNER: ${{ matrix.runner }}
        run: |
          read -ra plan <<< "$PLAN"
          bench run --backends "$BACKENDS" "${plan[@]}" --out "records/$RUNNER.jsonl"
      # A run in which one backend failed is still evidence.
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: record-${{ matrix.runner }}
          path: records/

  decide:
    needs: measure
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install
        run: pip install --no-deps . chardet msgspec numpy pluggy psutil rich
      - uses: actions/download-artifact@v7
        with:
          pattern: record-*
          path: records
          merge-multiple: true
      - name: Decide
        run: |
          read -ra traffic <<< "$TRAFFIC"
          bench decide records "${traffic[@]}" --format markdown >> "$GITHUB_STEP_SUMMARY"
