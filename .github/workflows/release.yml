name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  tests:
    uses: ./.github/workflows/ci.yml

  build:
    strategy:
      matrix:
        # A binary needs the glibc that it was built with, and Debian 12's is older than a runner's.
        include:
          - { runner: ubuntu-24.04, container: "rust:1.95.0-bookworm" }
          - { runner: ubuntu-24.04-arm, container: "rust:1.95.0-bookworm" }
          - { runner: macos-15, container: "" }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - if: matrix.container
        uses: mamba-org/setup-micromamba@v3
      - name: Install a Git that lane-check accepts
        if: matrix.container
        run: |
          micromamba create -q -y -p "$RUNNER_TEMP/git" -c conda-forge 'git>=2.54'
          mkdir "$RUNNER_TEMP/bin"
          ln -s "$RUNNER_TEMP/git/bin/git" "$RUNNER_TEMP/bin"
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
      - run: .ci/package "$TAG"
        env:
          TAG: ${{ github.ref_type == 'tag' && github.ref_name || '' }}
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.runner }}
          path: target/dist/*.tar.gz*
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: [tests, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*.tar.gz*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
