# Measure the commits that each GPU lacks, and keep the results on the branch asv-results. A protected main
# would refuse them, and each commit of results there would be one more to measure.
# docs/ci-and-fleets.md, in asv-cuda, has the set-up.
name: history

on:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

# A run that is dropped from this queue loses nothing, since the next measures what is missing.
concurrency:
  group: asv-cuda-history

defaults:
  run:
    shell: bash
    working-directory: .

jobs:
  measure:
    if: vars.GPU_RUNNERS != ''
    strategy:
      fail-fast: false
      matrix:
        runner: ${{ fromJSON(vars.GPU_RUNNERS) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    env:
      ASV_CUDA_REQUIRE_GPU: "1"
      RESULTS: results
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/asv-cuda
      - name: Take in the stored results
        run: |
          git rev-parse --quiet --verify origin/asv-results || exit 0
          git worktree add --force --detach "$RUNNER_TEMP/stored" origin/asv-results
          asv-cuda merge --keep-stored "$RUNNER_TEMP/stored"
      - name: Measure
        timeout-minutes: 100
        run: asv run --skip-existing HEAD~50..HEAD
      - name: Hand over what was finished
        if: ${{ always() }}
        run: cp -r "$RESULTS" "$RUNNER_TEMP/measured"
      - if: ${{ always() }}
        uses: actions/upload-artifact@v4
        with:
          name: results-${{ strategy.job-index }}-${{ github.run_attempt }}
          path: ${{ runner.temp }}/measured

  gather:
    needs: measure
    if: ${{ always() && needs.measure.result != 'skipped' }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/asv-cuda
      - uses: actions/download-artifact@v4
        with:
          pattern: results-*
          path: ${{ runner.temp }}/measured
      - name: Merge and push
        run: |
          # A push that loses a race starts again from the winner's, and is never forced.
          for attempt in 1 2 3 4 5; do
            tree="$RUNNER_TEMP/branch-$attempt" refused=0
            if git fetch origin asv-results; then
              git worktree add --detach "$tree" FETCH_HEAD
            else
              git worktree add --detach "$tree"
              git -C "$tree" switch --orphan "first-results-$attempt"
            fi
            # One at a time, so that one runner's bad file does not cost the others theirs.
            for folder in "$RUNNER_TEMP"/measured/*/; do
              asv-cuda merge --keep-stored --into "$tree" "$folder" || refused=1
            done
            git -C "$tree" add --all
            git -C "$tree" diff --cached --quiet && exit "$refused"
            git -C "$tree" -c user.name="github-actions[bot]" \
              -c user.email="41898282+github-actions[bot]@users.noreply.github.com" \
              commit --quiet --message "Add results up to ${GITHUB_SHA:0:8}"
            git -C "$tree" push origin HEAD:refs/heads/asv-results && exit "$refused"
            sleep "$attempt"
          done
          echo "::error::The results could not be pushed. They are in this run's artifacts: run this job again."
          exit 1
