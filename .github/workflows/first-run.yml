# What a volunteer types, on each system.
name: first run
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  run:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.10", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install
        run: |
          pip install torch --index-url https://download.pytorch.org/whl/cpu
          pip install ".[onnx]"
      - run: bench doctor
      - run: bench run --model tone --backends 'a=synthetic,b=synthetic[ms=30]' --quick --out tone.jsonl
      - run: bench run --quick --out kokoro.jsonl
      - run: bench report kokoro.jsonl --format markdown >> "$GITHUB_STEP_SUMMARY"
      - run: bench decide kokoro.jsonl
