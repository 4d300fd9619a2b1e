name: CI

on:
  pull_request:
  merge_group:
  push:
    branches: [main]
  workflow_call:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: 1.95.0

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  lint:
    runs-on: ubuntu-24.04
    env:
      RUSTDOCFLAGS: -D warnings
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt --target aarch64-apple-darwin
      - uses: mamba-org/setup-micromamba@v3
        with:
          environment-name: tools
          create-args: actionlint shellcheck
      - run: cargo fmt --check
      - run: cargo clippy --locked --all-targets --all-features -- -D warnings
      - run: cargo doc --locked --no-deps
      - run: .ci/check-macos --tests
      - run: micromamba run -n tools actionlint
      - run: micromamba run -n tools shellcheck .ci/* crates/gitfixture/recorder/git tests/web/shop.sh tests/fuzz/*.sh

  test:
    name: test (Git ${{ matrix.git }})
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        git: ["2.45", "2.47", "2.52", "2"]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: mamba-org/setup-micromamba@v3
      - name: Install the Git under test, a current one and the oldest supported one
        env:
          VERSION: ${{ matrix.git }}
        run: |
          install() { micromamba create -q -y -p "$RUNNER_TEMP/$1" -c conda-forge "${@:2}"; }
          install tested "git=$VERSION"
          install current 'git>=2.54' git-lfs gh 'nodejs>=22.19,<23'
          install old git=2.39
          echo "$RUNNER_TEMP/current/bin" >>"$GITHUB_PATH"
          echo "GITFIXTURE_GIT=$RUNNER_TEMP/tested/bin/git" >>"$GITHUB_ENV"
          echo "GITFIXTURE_OLD_GIT=$RUNNER_TEMP/old/bin/git" >>"$GITHUB_ENV"
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: sudo apt-get install -y git-crypt strace tmux zsh fish
      - name: Install the agent hosts and the other outside programs
        run: |
          mkdir "$RUNNER_TEMP/peers"
          cp tests/peers/package.json "$RUNNER_TEMP/peers"
          npm install --no-audit --no-fund --prefix "$RUNNER_TEMP/peers"
          echo "NODE_PATH=$RUNNER_TEMP/peers/node_modules" >>"$GITHUB_ENV"
      # Ubuntu's own Chromium is a snap. The runner has Chrome, and its driver on PATH.
      - run: sudo ln -sf "$(command -v google-chrome)" /usr/local/bin/chromium
      - run: .ci/lint-web
      # As root, the jail's tests also run as an ordinary user.
      - run: sudo --preserve-env env "PATH=$PATH" cargo test --locked -- --quiet --include-ignored

  macos:
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo test --locked --lib
      - run: ".ci/test suite task::"
      - run: .ci/smoke target/debug/shepherd
