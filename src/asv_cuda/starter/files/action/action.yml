name: Install asv-cuda
description: Puts asv and asv-cuda on the PATH, and nothing else. They run in the project's environment.
inputs:
  requirement:
    description: Where asv-cuda comes from. Benchmarks need the extra cu12 or cu13, and a program needs none.
    default: asv-cuda
  pins:
    description: Each of these shapes what is measured, so they move only by a commit.
    default: pins
  measures:
    description: Set in the jobs that build or run the project.
    default: ""
  setup:
    description: From .github/asv-cuda.toml, which is the place to say how the environment is made.
    default: ""
runs:
  using: composite
  steps:
    # In a container, the checkout belongs to another user.
    - if: job.container.id
      shell: bash
      run: git config --global --add safe.directory '*'
    - name: Set up the project's environment
      shell: bash
      env:
        ASV_CUDA_SETUP: ${{ inputs.setup }}
      run: |
        declare -A _before
        for _name in $(compgen -e); do _before[$_name]=${!_name}; done
        _save() {
          for _name in "${!_before[@]}"; do [ -v "$_name" ] || echo "unset $_name"; done
          for _name in $(compgen -e -X PWD); do
            [ "${_before[$_name]-unset}" = "${!_name}" ] || declare -p "$_name"
          done
        } > "$RUNNER_TEMP/environment"
        trap _save EXIT
        # The runner empties this folder, so no job finds there what a pull request built.
        export ASV_CUDA_CACHE=$RUNNER_TEMP/asv-cuda-cache
        eval "$ASV_CUDA_SETUP"
        _save
    # A Python that is there already where it serves, since GitHub builds Python for few kinds of Linux.
    - id: python
      shell: bash
      env:
        BESIDE: ${{ inputs.measures && contains(inputs.requirement, '[') || '' }}
      run: |
        [ -z "$BESIDE" ] || source "$RUNNER_TEMP/environment"
        if python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))'; then
          printf 'path=%s\nbeside=%s\n' "$(command -v python3)" "$BESIDE" >> "$GITHUB_OUTPUT"
        elif [ -n "$BESIDE" ]; then
          echo "::warning::Benchmarks cannot import your packages. Give the environment Python 3.11 or newer, with venv."
        fi
    - id: newer
      if: ${{ !steps.python.outputs.path }}
      uses: actions/setup-python@v7
      with:
        python-version: "3.12"
        update-environment: false
    - id: install
      shell: bash
      env:
        REQUIREMENT: ${{ inputs.requirement }}
        PINS: ${{ inputs.pins }}
        INTERPRETER: ${{ steps.python.outputs.path || steps.newer.outputs.python-path }}
        IS_NEWER: ${{ !steps.python.outputs.path || '' }}
        BESIDE: ${{ steps.python.outputs.beside }}
      run: |
        tool=$RUNNER_TEMP/asv-cuda
        if [ -n "$IS_NEWER" ]; then
          # GitHub's Python needs this wherever it is not in the folder that it was built for.
          printf 'export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}%q\n' "${INTERPRETER%/bin/*}/lib" \
            >> "$RUNNER_TEMP/environment"
        fi
        [ -z "$IS_NEWER$BESIDE" ] || source "$RUNNER_TEMP/environment"
        "$INTERPRETER" -I -m venv --clear "$tool"
        if [ -n "$BESIDE" ]; then
          # It borrows the project's packages, so pip adds only what they lack, and changes none of them.
          "$INTERPRETER" - > "$(echo "$tool"/lib/python*/site-packages)/project.pth" <<'END'
        import sys
        paths = ascii([path for path in sys.path if path.endswith("-packages")])
        print(f"import site; list(map(site.addsitedir, {paths})); site.getsitepackages = "
              f"lambda prefixes=None, own=site.getsitepackages: own(prefixes) + ([] if prefixes else {paths})")
        END
        fi
        "$tool/bin/python" -I - "$PINS" > "$tool/pins.txt" <<'END'
        import importlib.metadata, sys
        for pin in sys.argv[1].split():
            if not list(importlib.metadata.distributions(name=pin.partition("=")[0])):
                print(pin)
        END
        PIP_CONSTRAINT='' "$tool/bin/python" -I -m pip install --quiet --constraint "$tool/pins.txt" "$REQUIREMENT"
    - shell: bash
      run: |
        mkdir -p "$RUNNER_TEMP/commands"
        for name in asv asv-cuda; do
          installed=$(source "$RUNNER_TEMP/environment"; PATH=$RUNNER_TEMP/asv-cuda/bin:$PATH; command -v "$name")
          # systemd's variable differs from job to job, and a build is reused only under the same variables.
          printf '#!/bin/bash -e\nsource %q\nunset SYSTEMD_EXEC_PID\nexec %q "$@"\n' \
            "$RUNNER_TEMP/environment" "$installed" > "$RUNNER_TEMP/commands/$name"
          chmod +x "$RUNNER_TEMP/commands/$name"
        done
        echo "$RUNNER_TEMP/commands" >> "$GITHUB_PATH"
