#!/usr/bin/env bash
# Installs the programs that `cargo bench` compares taskrig with, and prints the folder to add to
# the PATH. Needs micromamba, cargo and Python 3.
set -euo pipefail
peers="${1:-$HOME/.cache/taskrig-peers}"
mkdir -p "$peers/bin"
{
  micromamba create -q -y -p "$peers/conda" -c conda-forge just
  python3 -m venv "$peers/python"
  "$peers/python/bin/pip" install -q 'corvee[mcp]==0.4.0' vscode-task-runner
  ln -sf "$peers/conda/bin/just" "$peers"/python/bin/{corvee,vtr} "$peers/bin/"
  cargo install -q --root "$peers" just-mcp
} >&2
echo "$peers/bin"
