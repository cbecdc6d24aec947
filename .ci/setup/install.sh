#!/usr/bin/env bash
# Installs taskrig outside the checkout, from the packaged crate and from git, and uses each copy.
# shellcheck source=.ci/setup/common.sh
. .ci/setup/common.sh

use_conda jq=1.8.2

# Debug builds that share their dependencies prove the same as two release builds.
export CARGO_TARGET_DIR=$CI_TOOLS/target-install
install_and_use() {
    local root=$scratch/$1
    shift
    (cd "$scratch" && cargo install --quiet --debug --locked --root "$root" "$@")
    bash .ci/setup/first-use.sh "$root/bin"
    # Each run builds from a new folder, so these would pile up.
    cargo clean --quiet --package taskrig
}

# Installing it is the verification.
rm -rf "$CARGO_TARGET_DIR/package"
cargo package --quiet --locked --allow-dirty --no-verify
mkdir "$scratch/crate"
tar -xzf "$CARGO_TARGET_DIR"/package/taskrig-*.crate -C "$scratch/crate" --strip-components 1
install_and_use from-crate --path "$scratch/crate"

# The files as they are now, committed or not.
git init --quiet "$scratch/repository"
snapshot=(git --git-dir "$scratch/repository/.git" --work-tree . -c user.name=ci -c user.email=ci@example.com)
"${snapshot[@]}" add --all
"${snapshot[@]}" commit --quiet --no-gpg-sign --message Snapshot
install_and_use from-git --git "file://$scratch/repository" taskrig
