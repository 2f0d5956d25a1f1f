# Build each commit of the main branch, and save that for the pull requests that start from it. The gate saves
# nothing, so no pull request can change what another run takes as its base's build.
name: builds

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    working-directory: .

jobs:
  settings:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    outputs:
      setup: ${{ steps.settings.outputs.setup }}
      builders: ${{ steps.settings.outputs.builders }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/asv-cuda
      - id: settings
        run: asv-cuda ci settings

  keep:
    needs: settings
    if: needs.settings.outputs.builders != '[]'
    strategy:
      fail-fast: false
      matrix:
        builder: ${{ fromJSON(needs.settings.outputs.builders) }}
    runs-on: ${{ matrix.builder.runner }}
    container: ${{ matrix.builder.container }}
    timeout-minutes: 7200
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
      - run: asv-cuda ci build
      - uses: actions/cache/save@v5
        with:
          key: asv-cuda-${{ matrix.builder.runner }}-${{ github.sha }}
          path: |
            ${{ runner.temp }}/asv-cuda-cache
            .asv/env
