#!/bin/sh
# Installs taskrig in an image. The Feature's options arrive as SOURCE, REF, SHA256 and PREFIX.
set -eu

here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
source=${SOURCE:-}
bin=${PREFIX:-/usr/local}/bin
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
    printf 'taskrig Feature: %s\n' "$1" >&2
    exit 1
}

need() {
    command -v "$1" >/dev/null || fail "$2 needs $1, which this image lacks."
}

# Leaves the program in $program, as do the two functions below.
build() {
    need cargo "Building taskrig from source"
    # What root leaves in a shared cargo folder would lock the container's user out of it.
    if [ "${_REMOTE_USER:-root}" != root ]; then
        mkdir "$work/cargo"
        config=${CARGO_HOME:-$HOME/.cargo}/config.toml
        if [ -f "$config" ]; then cp "$config" "$work/cargo"; fi
        export CARGO_HOME="$work/cargo"
    fi
    cargo install --locked --root "$work/built" "$@"
    program=$work/built/bin/taskrig
}

from_folder() {
    if [ -f "$1/Cargo.toml" ]; then build --path "$1"; else program=$1/taskrig; fi
}

from_file() {
    if [ -n "${SHA256:-}" ]; then
        actual=$(sha256sum <"$1" | cut -d ' ' -f 1)
        [ "$actual" = "$(printf %s "$SHA256" | tr A-F a-f)" ] ||
            fail "The checksum of $source is $actual, not $SHA256."
    fi
    program=$1
    if gzip -t <"$1" 2>/dev/null; then
        mkdir "$work/unpacked"
        tar -xzf "$1" -C "$work/unpacked"
        # Releases and crates hold one folder, and an archive made by hand often none.
        set -- "$work/unpacked"/*
        if [ $# -eq 1 ] && [ -d "$1" ]; then from_folder "$1"; else from_folder "$work/unpacked"; fi
    fi
}

if [ -z "$source" ]; then
    for beside in "$here/taskrig" "$here/taskrig-"*"-$(uname -m)-"*linux*.tar.gz "$here/taskrig-"*.crate; do
        if [ -z "$source" ] && [ -f "$beside" ]; then source=$beside; fi
    done
    [ -n "$source" ] ||
        fail "Nothing to install. Set the option \"source\", or put a taskrig binary, release archive or crate beside install.sh."
fi

case $source in
    git+* | *.git)
        [ -z "${SHA256:-}" ] || fail "A repository has no checksum. Pin a commit with the option \"ref\"."
        build --git "${source#git+}" ${REF:+--rev "$REF"} taskrig
        ;;
    *://*)
        need curl "Downloading taskrig"
        curl --fail --silent --show-error --location --max-time 600 --output "$work/download" --url "$source"
        from_file "$work/download"
        ;;
    *)
        case $source in /*) ;; *) source=$here/$source ;; esac
        [ -e "$source" ] || fail "$source does not exist."
        if [ -d "$source" ]; then
            [ -z "${SHA256:-}" ] || fail "A folder has no checksum."
            from_folder "$source"
        else
            from_file "$source"
        fi
        ;;
esac

[ -f "$program" ] || fail "$source holds no taskrig program."
# Whatever root's umask, the container's user must reach it.
(umask 022 && mkdir -p "$bin")
# Tried under another name, so that a bad source leaves a working taskrig in place.
install -m 755 "$program" "$bin/.taskrig.new"
version=$("$bin/.taskrig.new" --version </dev/null) || version=
case $version in
    "taskrig "*) mv -f "$bin/.taskrig.new" "$bin/taskrig" ;;
    *)
        rm -f "$bin/.taskrig.new"
        fail "$source is not a taskrig that runs in this image. Is it built for Linux on $(uname -m)?"
        ;;
esac
printf 'Installed %s as %s\n' "$version" "$bin/taskrig"
