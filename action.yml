name: passdown audit
description: Checks the tasks that a pull request ticks, and puts the report in the job summary.

inputs:
  since:
    description: Where the audit begins. By default at the pull request's base, or else at the first commit.
  fail-on:
    description: "The least severe finding that fails the job: high, medium, low or never."
    default: high
  check:
    description: A test command. With it, each tick's tests run without its work and with it.
  features:
    description: The plan, where passdown's guess is wrong.
  directory:
    description: The project's folder.
    default: .

outputs:
  passdown:
    description: The path of the installed program, for later steps.
    value: ${{ steps.install.outputs.passdown }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false # The project's tests keep the job's own Python.

    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      # Without -I, a `venv.py` in the pull request would run in place of Python's own.
      run: |
        home=$(mktemp -d "$RUNNER_TEMP/passdown.XXXXXX")
        "$PYTHON" -I -m venv "$home"
        "$home/bin/pip" install --quiet --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
        echo "passdown=$home/bin/passdown" >> "$GITHUB_OUTPUT"

    - id: audit
      shell: bash
      working-directory: ${{ inputs.directory }}
      # An expression inside `run` would be pasted into the script, and a branch's name could run.
      env:
        PROGRAM: ${{ steps.install.outputs.passdown }}
        INPUT_SINCE: ${{ inputs.since }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_CHECK: ${{ inputs.check }}
        INPUT_FEATURES: ${{ inputs.features }}
      run: |
        since=${INPUT_SINCE:-${GITHUB_BASE_REF:+origin/$GITHUB_BASE_REF}}
        "$PROGRAM" audit --format markdown --output "$GITHUB_STEP_SUMMARY" "--fail-on=$INPUT_FAIL_ON" \
          ${since:+"--since=$since"} \
          ${INPUT_FEATURES:+"--features=$INPUT_FEATURES"} \
          ${INPUT_CHECK:+--rerun} ${INPUT_CHECK:+"--check=$INPUT_CHECK"}
