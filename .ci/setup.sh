#!/usr/bin/env bash
# Checks what users meet before their first task: installing, the other systems, the GitHub
# workflows and HTTP. Takes the names of steps in .ci/setup/, or runs them all.
# TASKRIG_BIN is the binary to check, and CI_TOOLS a folder for tools and builds that are kept.
set -euo pipefail
cd "$(dirname "$0")/.."

export TASKRIG_BIN=${TASKRIG_BIN:-$PWD/target/debug/taskrig}
export CI_TOOLS=${CI_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/taskrig-ci}
mkdir -p "$CI_TOOLS"

[ $# -gt 0 ] || set -- workflows http systems install
for step in "$@"; do
    echo "== setup: $step"
    bash ".ci/setup/$step.sh"
done
