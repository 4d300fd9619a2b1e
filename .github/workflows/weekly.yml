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
      - uses: mamba-org/setup-micromamba@v3
      - name: Install a current Git and the oldest supported one
        run: |
          micromamba create -q -y -p "$RUNNER_TEMP/current" -c conda-forge 'git>=2.54'
          micromamba create -q -y -p "$RUNNER_TEMP/old" -c conda-forge git=2.39
          echo "GITFIXTURE_CURRENT_GIT=$RUNNER_TEMP/current/bin/git" >>"$GITHUB_ENV"
          echo "GITFIXTURE_OLD_GIT=$RUNNER_TEMP/old/bin/git" >>"$GITHUB_ENV"
      - run: cargo test --locked --test scenarios
        env:
          GITFIXTURE_EVERY_KIND: 1

  properties:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: cargo test --locked --lib --test suite
        env:
          PROPTEST_CASES: 512
          PROPTEST_RNG_SEED: ${{ github.run_number }}

  every-fault:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: sudo apt-get install -y tmux
      - run: ".ci/test suite faults::table --include-ignored"
        env:
          GITFIXTURE_EVERY_FAULT: shepherd

  day:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: mamba-org/setup-micromamba@v3
      - name: Install a current Git and the oldest supported one
        run: |
          micromamba create -q -y -p "$RUNNER_TEMP/current" -c conda-forge 'git>=2.54'
          micromamba create -q -y -p "$RUNNER_TEMP/old" -c conda-forge git=2.39
          echo "GITFIXTURE_CURRENT_GIT=$RUNNER_TEMP/current/bin/git" >>"$GITHUB_ENV"
          echo "GITFIXTURE_OLD_GIT=$RUNNER_TEMP/old/bin/git" >>"$GITHUB_ENV"
      - run: ".ci/test scenarios day::search --nocapture --include-ignored"
        env:
          DAY_MINUTES: 180
          # Each week starts at seeds that no earlier week has reached.
          DAY_SEED: ${{ github.run_number }}00000
      - if: failure()
        uses: actions/upload-artifact@v6
        with:
          name: day-stories
          path: target/tmp/day-*.toml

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
