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
        part: [inspection, content-id, removal, memory, landed, evidence, snapshots, sweep]
        # A job may last six hours, which gives each mutant of the largest part five minutes.
        shard: [0, 1, 2, 3, 4, 5, 6, 7]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: cargo install --locked --debug cargo-mutants@27.1.0 cargo-nextest@0.9.143
      - run: .ci/mutants "$PART" --in-place --shard "$SHARD/8"
        env:
          PART: ${{ matrix.part }}
          SHARD: ${{ matrix.shard }}
      - if: failure()
        uses: actions/upload-artifact@v6
        with:
          name: mutants-${{ matrix.part }}-${{ matrix.shard }}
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
      - run: .ci/fuzz 600
        env:
          CARGO_PROFILE_DEV_OPT_LEVEL: 1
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
