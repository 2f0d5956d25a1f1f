name: Install asv-cuda
description: Puts this checkout's asv and asv-cuda on the PATH.
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        make install
        echo "$PWD/.venv/bin" >> "$GITHUB_PATH"
