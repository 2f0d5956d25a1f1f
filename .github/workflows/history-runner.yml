# Measure the commits that one runner lacks, and keep the results on the branch asv-results. A protected main
# would refuse them, and each commit of results there would be one more to measure.
name: history-runner

on:
  workflow_call:
    inputs:
      runner:
        description: Its label, as JSON.
        type: string
        required: true
      artifact:
        description: A name that no other runner uses.
        type: string
        required: true

permissions:
  contents: read

defaults:
  run:
    shell: bash
    working-directory: .

jobs:
  settings:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    outputs:
      setup: ${{ steps.settings.outputs.setup }}
      container: ${{ steps.settings.outputs.gpu-container }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/asv-cuda
      - id: settings
        run: asv-cuda ci settings

  measure:
    needs: settings
    runs-on: ${{ fromJSON(inputs.runner) }}
    container: ${{ fromJSON(needs.settings.outputs.container) }}
    timeout-minutes: 1440
    env:
      ASV_CUDA_REQUIRE_GPU: "1"
      RESULTS: results
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/asv-cuda
        timeout-minutes: 60
        with:
          measures: true
          setup: ${{ needs.settings.outputs.setup }}
      - name: Take in the stored results
        run: |
          git rev-parse --quiet --verify origin/asv-results || exit 0
          git worktree add --force --detach "$RUNNER_TEMP/stored" origin/asv-results
          asv-cuda merge --keep-stored "$RUNNER_TEMP/stored"
      - name: Measure
        # The next run goes on where this one stops.
        timeout-minutes: 1320
        run: asv run --skip-existing HEAD~50..HEAD
      - name: Hand over what was finished
        if: ${{ always() }}
        run: cp -r "$RESULTS" "$RUNNER_TEMP/measured"
      - if: ${{ always() }}
        uses: actions/upload-artifact@v7
        with:
          name: ${{ inputs.artifact }}
          path: ${{ runner.temp }}/measured
          overwrite: true

  gather:
    needs: measure
    if: ${{ always() }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      actions: write
      contents: write
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/asv-cuda
      - uses: actions/download-artifact@v8
        with:
          name: ${{ inputs.artifact }}
          path: ${{ runner.temp }}/measured
      - name: Merge and push
        run: |
          # A push that loses a race starts again from the winner's, and is never forced.
          for attempt in {1..10}; do
            tree="$RUNNER_TEMP/branch-$attempt"
            if git fetch origin asv-results; then
              git worktree add --detach "$tree" FETCH_HEAD
            else
              git worktree add --detach "$tree"
              git -C "$tree" switch --orphan "first-results-$attempt"
            fi
            asv-cuda merge --keep-stored --into "$tree" "$RUNNER_TEMP/measured"
            git -C "$tree" add --all
            git -C "$tree" diff --cached --quiet && exit 0
            git -C "$tree" -c user.name="github-actions[bot]" \
              -c user.email="41898282+github-actions[bot]@users.noreply.github.com" \
              commit --quiet --message "Add results up to ${GITHUB_SHA:0:8}"
            git push origin "$(git -C "$tree" rev-parse HEAD):refs/heads/asv-results" && exit 0
            sleep "$attempt"
          done
          echo "::error::The results could not be pushed. They are in this run's artifacts: run this job again."
          exit 1
      - name: Publish without waiting for the other runners
        if: vars.PUBLISH_PAGES == 'true'
        run: gh workflow run pages.yml --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
