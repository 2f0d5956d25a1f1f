name: Install asv-cuda
description: Puts asv and asv-cuda on the PATH. Needs Python 3.11 or newer.
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        python3 -m venv --clear "$RUNNER_TEMP/asv-cuda"
        "$RUNNER_TEMP/asv-cuda/bin/pip" install --quiet --requirement "$GITHUB_ACTION_PATH/requirements.txt"
        echo "$RUNNER_TEMP/asv-cuda/bin" >> "$GITHUB_PATH"
