# Gate pull requests, on the runners and in the environment that .github/asv-cuda.toml names.
# docs/ci-and-fleets.md, in asv-cuda, has the set-up.
name: gate

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled]
  merge_group:

permissions:
  contents: read

# GitHub starts a run for every label. One for any other label has a group of its own, and so cancels nothing.
concurrency:
  group: >-
    gate-${{ github.event.action == 'labeled' && github.event.label.name != 'run-on-gpu'
    && format('label-{0}', github.run_id) || github.event.pull_request.number || github.ref }}
  cancel-in-progress: true

# A build is reused only under the same variables, other than those of GitHub and those named ASV_CUDA_*.
env:
  ASV_CUDA_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  ASV_CUDA_HEAD: ${{ github.event.pull_request.head.sha || github.event.merge_group.head_sha }}

jobs:
  plan:
    runs-on: ubuntu-latest
    # After any other label, this waits for the run in progress, to repeat its verdict.
    timeout-minutes: 360
    permissions:
      actions: read
      contents: read
    outputs:
      static-runner: ${{ steps.plan.outputs.static-runner }}
      static-off: ${{ steps.plan.outputs.static-off }}
      gpu-runner: ${{ steps.plan.outputs.gpu-runner }}
      gpu-off: ${{ steps.plan.outputs.gpu-off }}
      static-container: ${{ steps.plan.outputs.static-container }}
      gpu-container: ${{ steps.plan.outputs.gpu-container }}
      setup: ${{ steps.plan.outputs.setup }}
      merge-base: ${{ steps.plan.outputs.merge-base }}
      unaffected: ${{ steps.plan.outputs.unaffected }}
      reason: ${{ steps.plan.outputs.reason }}
      repeated: ${{ steps.plan.outputs.repeated }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/asv-cuda
      - id: plan
        run: asv-cuda ci plan
        env:
          GH_TOKEN: ${{ github.token }}
      - if: steps.plan.outputs.unaffected
        run: echo "$WHY" > "$RUNNER_TEMP/gpu.md"
        env:
          WHY: ${{ steps.plan.outputs.unaffected }}
      - if: steps.plan.outputs.unaffected
        uses: actions/upload-artifact@v7
        with:
          name: report-gpu
          path: ${{ runner.temp }}/gpu.md
          overwrite: true

  # GitHub counts a skipped job as passed. So where the plan gives one of the next two no runner, it fails on
  # a hosted one. The gate has a deadline for each build and run, so their own limit is the longest there is.
  static:
    needs: plan
    if: ${{ !cancelled() && !needs.plan.outputs.static-off }}
    runs-on: ${{ needs.plan.outputs.static-runner || 'ubuntu-latest' }}
    container: ${{ fromJSON(needs.plan.outputs.static-container || 'null') }}
    timeout-minutes: 7200
    outputs:
      compared: ${{ steps.gate.outputs.compared }}
    steps:
      - if: ${{ !needs.plan.outputs.static-runner }}
        run: printf 'The static gate did not run:\n\n    %s\n' "$REASON" | tee "$RUNNER_TEMP/static.md"; exit 1
        env:
          REASON: ${{ needs.plan.outputs.reason || 'The job named plan failed. See its log.' }}
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/asv-cuda
        timeout-minutes: 60
        with:
          measures: true
          setup: ${{ needs.plan.outputs.setup }}
      # Only the main branch saves builds, so no pull request has touched this one.
      - uses: actions/cache/restore@v5
        with:
          key: asv-cuda-${{ needs.plan.outputs.static-runner }}-${{ needs.plan.outputs.merge-base }}
          path: |
            ${{ runner.temp }}/asv-cuda-cache
            .asv/env
      - id: gate
        working-directory: .
        run: |
          report=$RUNNER_TEMP/static status=0
          asv-cuda gate "$ASV_CUDA_BASE" "$ASV_CUDA_HEAD" --static-only --markdown "$report.md" --json "$report.json" || status=$?
          # With no static series, or none that both commits have, the verdict is left to the GPU.
          if [ "$status" = 2 ] && asv-cuda ci is-empty < "$report.json"; then
            echo "The two commits have no static series in common." | tee "$report.md"
            exit 0
          fi
          echo compared=true >> "$GITHUB_OUTPUT"
          exit "$status"
      - if: ${{ !cancelled() }}
        run: |
          [ -f "$RUNNER_TEMP/static.md" ] || echo "The static gate left no report. See its log." > "$RUNNER_TEMP/static.md"
          cat "$RUNNER_TEMP/static.md" >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() && !needs.plan.outputs.repeated }}
        uses: actions/upload-artifact@v7
        with:
          name: report-static
          path: ${{ runner.temp }}/static.*
          overwrite: true

  gpu:
    needs: plan
    if: ${{ !cancelled() && !needs.plan.outputs.gpu-off }}
    runs-on: ${{ needs.plan.outputs.gpu-runner || 'ubuntu-latest' }}
    container: ${{ fromJSON(needs.plan.outputs.gpu-container || 'null') }}
    timeout-minutes: 7200
    env:
      ASV_CUDA_REQUIRE_GPU: "1"
    steps:
      - if: ${{ !needs.plan.outputs.gpu-runner }}
        run: printf 'The gpu gate did not run:\n\n    %s\n' "$REASON" | tee "$RUNNER_TEMP/gpu.md"; exit 1
        env:
          REASON: ${{ needs.plan.outputs.reason || 'The job named plan failed. See its log.' }}
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/asv-cuda
        timeout-minutes: 60
        with:
          measures: true
          setup: ${{ needs.plan.outputs.setup }}
      - uses: actions/cache/restore@v5
        with:
          key: asv-cuda-${{ needs.plan.outputs.gpu-runner }}-${{ needs.plan.outputs.merge-base }}
          path: |
            ${{ runner.temp }}/asv-cuda-cache
            .asv/env
      - run: asv-cuda gate "$ASV_CUDA_BASE" "$ASV_CUDA_HEAD" --markdown "$RUNNER_TEMP/gpu.md" --json "$RUNNER_TEMP/gpu.json"
        working-directory: .
      - if: ${{ !cancelled() }}
        run: |
          [ -f "$RUNNER_TEMP/gpu.md" ] || echo "The gpu gate left no report. See its log." > "$RUNNER_TEMP/gpu.md"
          cat "$RUNNER_TEMP/gpu.md" >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() && !needs.plan.outputs.repeated }}
        uses: actions/upload-artifact@v7
        with:
          name: report-gpu
          path: ${{ runner.temp }}/gpu.*
          overwrite: true

  # The check to require. It is never skipped.
  verdict:
    if: ${{ always() }}
    needs: [plan, static, gpu]
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions: {}
    env:
      STATIC: ${{ needs.plan.outputs.static-off && 'off' || needs.static.result }}
      GPU: ${{ needs.plan.outputs.gpu-off && 'off' || needs.gpu.result }}
      COMPARED: ${{ needs.static.outputs.compared }}
      REASON: ${{ needs.plan.outputs.reason }}
      REPEATED: ${{ needs.plan.outputs.repeated }}
      UNAFFECTED: ${{ needs.plan.outputs.unaffected }}
    steps:
      - run: |
          fail() { echo "::error::$1"; exit 1; }
          [ "$REPEATED" != success ] || exit 0
          [ -z "$REASON" ] || fail "$REASON"
          if [ -n "$UNAFFECTED" ]; then
            echo "$UNAFFECTED" >> "$GITHUB_STEP_SUMMARY"
            echo "::notice::$UNAFFECTED"
            exit 0
          fi
          for result in "$STATIC" "$GPU"; do
            [ "$result" = success ] || [ "$result" = off ] || fail "static: $STATIC, gpu: $GPU. See those jobs."
          done
          if [ "$GPU" = off ]; then
            [ -n "$COMPARED" ] ||
              fail "Nothing was compared. Add a static series, or set gpu_runner in .github/asv-cuda.toml."
            echo "::warning::Nothing was timed, since .github/asv-cuda.toml has gpu_runner = false."
          fi
