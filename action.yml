name: bench
description: Measures whether a pull request made text-to-speech faster, and left its audio alone

inputs:
  backends:
    description: As for `bench run --backends`. The default is the `[run]` table of bench.toml
    default: ""
  arguments:
    description: Further flags for `bench run`, split as a shell would split them
    default: ""
  fail-slower:
    description: Fail if the head is shown to be this many percent slower. Empty turns it off
    default: "10"
  fail-memory:
    description: Fail if the head takes this many percent more memory. Empty turns it off
    default: ""
  comment:
    description: Whether to keep one comment on the pull request up to date
    default: "true"
  name:
    description: Names the comment and the artifact. Give each use in one workflow its own
    default: bench
  token:
    description: Posts the comment. The measured code is never given it
    default: ${{ github.token }}

outputs:
  record:
    description: The path of the run's record
    value: ${{ steps.measure.outputs.record }}

runs:
  using: composite
  steps:
    - name: Install bench
      id: install
      shell: bash
      run: python "$GITHUB_ACTION_PATH/action/install.py"

    - name: Measure the base and the head
      id: measure
      shell: bash
      run: python "$GITHUB_ACTION_PATH/action/measure.py"
      env:
        BENCH: ${{ steps.install.outputs.bench }}
        INPUT_BACKENDS: ${{ inputs.backends }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_FAIL_SLOWER: ${{ inputs.fail-slower }}
        INPUT_FAIL_MEMORY: ${{ inputs.fail-memory }}

    - name: Keep the record
      uses: actions/upload-artifact@v6
      # A full quota must not cost the comment, or decide the gate.
      continue-on-error: true
      with:
        name: ${{ inputs.name }}
        path: ${{ steps.measure.outputs.record }}
        overwrite: true

    - name: Comment
      if: inputs.comment == 'true'
      shell: bash
      run: python -I "$GITHUB_ACTION_PATH/action/comment.py"
      env:
        INPUT_NAME: ${{ inputs.name }}
        INPUT_TOKEN: ${{ inputs.token }}
        REPORT: ${{ steps.measure.outputs.report }}

    - name: Gate
      shell: bash
      run: |
        if [ "$STATUS" != 3 ]; then exit "$STATUS"; fi
        echo "::warning::This run cannot tell whether the gate is met. Give it more rounds, as with 'arguments: --processes 12'."
      env:
        STATUS: ${{ steps.measure.outputs.status }}
