name: Install asv-cuda
description: Puts this checkout's asv and asv-cuda on the PATH.
inputs:
  measures:
    description: Not used, since this project's environment is the one that `make install` makes.
  setup:
    description: Not used either.
runs:
  using: composite
  steps:
    # The runner's own Python where it serves, since GitHub builds Python for few kinds of Linux.
    - id: python
      shell: bash
      run: python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' || echo lacking=true >> "$GITHUB_OUTPUT"
    - if: steps.python.outputs.lacking
      uses: actions/setup-python@v7
      with:
        python-version: "3.12"
    - shell: bash
      run: |
        make install
        echo "$PWD/.venv/bin" >> "$GITHUB_PATH"
        # The runner empties this folder, so no job finds there what a pull request built.
        echo "ASV_CUDA_CACHE=$RUNNER_TEMP/asv-cuda-cache" >> "$GITHUB_ENV"
