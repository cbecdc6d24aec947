name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: cargo fmt --check
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: cargo build --locked
      # The tests that drive the binary need a Unix shell, so on Windows this step stands for them.
      - name: Init, expose and a tool call
        run: bash .ci/setup/first-use.sh target/debug
      - run: cargo test --locked --no-fail-fast
      - run: cargo package --locked
        if: runner.os == 'Linux'
