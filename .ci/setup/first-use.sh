#!/usr/bin/env bash
# A new user's first minute with the taskrig in the folder $1: init, expose, and a tool call through
# the entry that init wrote. Needs only bash, git and jq, so it runs on all three systems.
# shellcheck source=.ci/setup/common.sh
. .ci/setup/common.sh

PATH=$(cd "$1" && pwd):$PATH
export XDG_DATA_HOME=$scratch/data
mkdir -p "$scratch/new project/.vscode"
cd "$scratch/new project"
cat >.vscode/tasks.json <<'JSON'
{
  "version": "2.0.0",
  "tasks": [
    // This comment stays.
    { "label": "Unit tests", "type": "shell", "command": "git", "args": ["--version"] }
  ]
}
JSON

taskrig init --client cursor
taskrig expose "Unit tests"
grep -q 'This comment stays' .vscode/tasks.json || fail "expose lost a comment"

entry=()
while IFS= read -r word; do
    entry+=("${word/\$\{workspaceFolder\}/$PWD}")
done < <(jq -r '.mcpServers.taskrig | .command, .args[]' .cursor/mcp.json | tr -d '\r')

cd "$scratch"
requests() {
    cat <<'JSON'
{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"ci","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"unit_tests","arguments":{}}}
JSON
    # The server ends with its input, so that stays open until the answer is in.
    for _ in $(seq 600); do
        if grep -qs '"id":2' replies; then break; fi
        sleep 0.1
    done
}
requests | "${entry[@]}" >replies
jq -se 'any(.id == 2 and (.result.structuredContent | .status == "passed" and (.stdout | test("git version"))))' \
    replies >/dev/null || fail "The tool call did not pass: $(cat replies)"
echo "The tool call passed."
cd /
