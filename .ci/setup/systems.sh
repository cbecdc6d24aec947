#!/usr/bin/env bash
# Compiles and lints the code for Windows and macOS. Nothing is linked or run.
# shellcheck source=.ci/setup/common.sh
. .ci/setup/common.sh

rust=1.96.0
windows=x86_64-pc-windows-msvc
macos=aarch64-apple-darwin
use_conda "rust=$rust" "rust-std-$windows=$rust" "rust-std-$macos=$rust"

# Without the bundled SQLite, whose C would need each system's compiler.
CARGO_TARGET_DIR=$CI_TOOLS/target-systems cargo clippy --quiet --locked --no-default-features \
    --all-targets --target "$windows" --target "$macos" -- -D warnings
