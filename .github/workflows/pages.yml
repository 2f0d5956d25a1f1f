# Publish the site on GitHub Pages. docs/ci-and-fleets.md, in asv-cuda, has the set-up.
name: pages

on:
  push:
    branches: [main]
  # The history starts it this way, as each runner's results arrive.
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: asv-cuda-pages

jobs:
  build:
    # Only when asked, since a deployment replaces whatever site the repository has.
    if: vars.PUBLISH_PAGES == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      pages: read
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/asv-cuda
      - id: pages
        uses: actions/configure-pages@v6
      - name: Publish
        env:
          # For the feed, whose links must be absolute.
          ASV_CUDA_SITE_URL: ${{ steps.pages.outputs.base_url }}
        working-directory: .
        run: |
          if git rev-parse --quiet --verify origin/asv-results; then
            git worktree add --force --detach "$RUNNER_TEMP/stored" origin/asv-results
            asv-cuda merge --keep-stored "$RUNNER_TEMP/stored"
          fi
          asv publish --html-dir "$RUNNER_TEMP/site"
      - uses: actions/upload-pages-artifact@v5
        with:
          path: ${{ runner.temp }}/site

  deploy:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
