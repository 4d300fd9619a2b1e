name: Benchmarks

on:
  pull_request:
    paths: ["crates/**", "benches/**", "Cargo.*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: 1.95.0

concurrency:
  group: benchmarks-${{ github.ref }}
  cancel-in-progress: true

jobs:
  compare-with-base:
    runs-on: ubuntu-24.04
    steps:
      # The checkout is the merge commit, so its first parent is the base.
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: benches/regression.py HEAD^1
