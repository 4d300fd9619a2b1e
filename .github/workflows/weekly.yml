name: Weekly

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  mutants:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        part: [inspection, content-id, removal]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # Their latest releases may need a newer compiler.
      - run: cargo +stable install --locked cargo-mutants cargo-nextest
      - run: .ci/mutants "$PART" --in-place
        env:
          PART: ${{ matrix.part }}
      - if: failure()
        uses: actions/upload-artifact@v6
        with:
          name: mutants-${{ matrix.part }}
          path: target/mutants

  every-kind:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo test --locked --test scenarios
        env:
          GITFIXTURE_EVERY_KIND: 1

  fuzz:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: .ci/fuzz 900
      - if: failure()
        uses: actions/upload-artifact@v6
        with:
          name: fuzz-findings
          path: target/fuzz

  install:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/install
