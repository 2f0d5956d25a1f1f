# Gate pull requests. docs/ci-and-fleets.md, in asv-cuda, has the set-up.
name: gate

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled]

permissions:
  contents: read

concurrency:
  group: gate-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  BASE: ${{ github.event.pull_request.base.sha }}
  HEAD: ${{ github.event.pull_request.head.sha }}

jobs:
  static:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/asv-cuda
      - run: asv-cuda gate "$BASE" "$HEAD" --static-only --markdown "$RUNNER_TEMP/static.md" --json "$RUNNER_TEMP/static.json"
        working-directory: .
      - if: ${{ !cancelled() }}
        run: cat "$RUNNER_TEMP/static.md" >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report-static
          path: ${{ runner.temp }}/static.*
          overwrite: true

  gpu:
    # A fork's code runs only at the moment that a maintainer adds the label. A later push needs it again.
    if: >-
      vars.GPU_RUNNER != '' &&
      (github.event.pull_request.head.repo.full_name == github.repository ||
      (github.event.action == 'labeled' && github.event.label.name == 'run-on-gpu'))
    runs-on: ${{ vars.GPU_RUNNER }}
    timeout-minutes: 30
    env:
      ASV_CUDA_REQUIRE_GPU: "1"
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/asv-cuda
      - run: asv-cuda gate "$BASE" "$HEAD" --markdown "$RUNNER_TEMP/gpu.md" --json "$RUNNER_TEMP/gpu.json"
        working-directory: .
      - if: ${{ !cancelled() }}
        run: cat "$RUNNER_TEMP/gpu.md" >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report-gpu
          path: ${{ runner.temp }}/gpu.*
          overwrite: true

  # The check to require. GitHub counts a skipped job as passed, and this one does not.
  verdict:
    if: ${{ always() }}
    needs: [static, gpu]
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions: {}
    env:
      STATIC: ${{ needs.static.result }}
      GPU: ${{ needs.gpu.result }}
      GPU_RUNNER: ${{ vars.GPU_RUNNER }}
    steps:
      - run: |
          echo "static: $STATIC, gpu: $GPU"
          if [ -z "$GPU_RUNNER" ]; then
            echo "::warning::Nothing was timed. Set the variable GPU_RUNNER to a GPU runner's label."
          elif [ "$GPU" = skipped ]; then
            echo "::error::A maintainer must read this fork's code, and then add the label run-on-gpu."
          fi
          [ "$STATIC" = success ] && { [ "$GPU" = success ] || [ -z "$GPU_RUNNER" ]; }
