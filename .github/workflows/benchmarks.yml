name: Benchmarks

on:
  pull_request:
    paths: ["crates/**", "benches/**", "Cargo.*"]

permissions:
  contents: read

concurrency:
  group: benchmarks-${{ github.ref }}
  cancel-in-progress: true

jobs:
  compare-with-base:
    runs-on: ubuntu-24.04
    steps:
      # The checkout is the merge commit, so its first parent is the base.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false
      - run: benches/regression.py HEAD^1
