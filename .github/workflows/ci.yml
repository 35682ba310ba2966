name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  linux:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install --profile minimal --component clippy,rustfmt "$RUSTUP_TOOLCHAIN"
      - run: sudo apt-get update -qq && sudo apt-get install -y -qq strace
      # Ubuntu restricts user namespaces, which the agents' private network and Codex's sandbox need.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install --profile minimal "${{ env.RUSTUP_TOOLCHAIN }}"
      # On Windows this is the unit tests alone.
      - run: cargo test --locked
      - run: cargo run --locked -- demo
