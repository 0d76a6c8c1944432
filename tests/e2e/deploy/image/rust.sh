#!/usr/bin/env bash
# The Rust image's cargo, rustup and apt-get. Each notes its call, and only cargo does more.
set -euo pipefail
echo "${0##*/} $*" >>/log/calls
[[ ${0##*/} == cargo ]] || exit 0
cat "$CARGO_HOME/config.toml" >>/log/calls

# A debug build for this machine stands in for the real one, so that compiled dependencies are reused.
[[ "$1 $2 $3" == "build --release --target" ]]
CARGO_HOME=$SHARED_HOME CARGO_TARGET_DIR=$SHARED_TARGET /toolchain/bin/cargo build --offline "${@:5}"
name=$(sed -n '/^name = /{s/.*"\(.*\)"/\1/p;q}' Cargo.toml)
mkdir -p "target/$4/release"
strip -o "target/$4/release/$name" "$SHARED_TARGET/debug/$name"
