# shellcheck shell=bash
# What the steps share: strict mode, a scratch folder, and pinned tools.
set -euo pipefail

scratch=$(mktemp -d)
started=()
clean_up() {
    [ ${#started[@]} -eq 0 ] || kill "${started[@]}" 2>/dev/null || true
    wait
    rm -rf "$scratch"
}
trap clean_up EXIT

fail() {
    echo "$1" >&2
    exit 1
}

# Puts these conda-forge packages on the PATH. Other versions get another folder.
use_conda() {
    local prefix
    prefix=$CI_TOOLS/conda-$(cksum <<<"$*" | cut -d ' ' -f 1)
    if [ ! -e "$prefix/.complete" ]; then
        rm -rf "$prefix"
        micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@"
        touch "$prefix/.complete"
    fi
    PATH=$prefix/bin:$PATH
}
