#!/usr/bin/env bash
# Runs the MCP conformance scenarios that fit any server against `serve --http`.
# shellcheck source=.ci/setup/common.sh
. .ci/setup/common.sh

use_conda nodejs=22.22.3

# Prints the first URL that is written to the file $1.
url_in() {
    for _ in $(seq 600); do
        if grep -so 'http://[^ ]*/mcp' "$1"; then return; fi
        sleep 0.1
    done
    fail "No server started: $(cat "$1")"
}

mkdir -p "$scratch/project/.vscode"
echo '{"version": "2.0.0", "tasks": [{"label": "hello", "type": "shell", "command": "echo hello",
    "options": {"mcp": {"tool": "hello"}}}]}' >"$scratch/project/.vscode/tasks.json"
export TASKRIG_TOKEN=conformance-$RANDOM$RANDOM$RANDOM
XDG_DATA_HOME=$scratch/data "$TASKRIG_BIN" serve --project-root "$scratch/project" --http 0 2>"$scratch/server" &
started+=($!)
server=$(url_in "$scratch/server")
node tests/clients/with-token.mjs "$server" >"$scratch/proxy" 2>&1 &
started+=($!)
url=$(url_in "$scratch/proxy")

expected=$PWD/.ci/setup/expected-failures.yml

# Takes the suite's version, then scenarios.
conform() {
    local version=$1 suite=$CI_TOOLS/mcp-conformance-$1 scenario
    shift
    [ -x "$suite/node_modules/.bin/conformance" ] ||
        npm install --silent --ignore-scripts --prefix "$suite" "@modelcontextprotocol/conformance@$version"
    for scenario in "$@"; do
        (cd "$scratch" && timeout 120 "$suite/node_modules/.bin/conformance" server --url "$url" --scenario "$scenario" \
            --expected-failures "$expected") >"$scratch/output" 2>&1 || fail "$(cat "$scratch/output")"
        echo "$version $scenario: $(grep '^Passed: [1-9]' "$scratch/output")"
    done
}

any_server=(server-initialize ping tools-list prompts-list resources-list server-sse-multiple-streams dns-rebinding-protection)
conform 0.1.16 "${any_server[@]}"
# Only the alpha knows the revision without a handshake.
conform 0.2.0-alpha.12 "${any_server[@]}" server-session-lifecycle http-header-validation caching server-stateless
