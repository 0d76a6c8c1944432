#!/usr/bin/env bash
# Stores an edited project made by this release, which the tests of every later one must open.
set -euo pipefail

cargo build --locked
export PATH=$PWD/target/debug:$PATH
version=$(kb-rs version)
archive=$PWD/tests/fixtures/releases/${version#kb-rs }.tar.gz
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

bash examples/scaffold.sh examples/widgets "$work"
cd "$work"
kb-rs create webhook --kind Secret
kb-rs create webhook --workloads --name images --enforcement warn
sed -i.orig 's/replicas: 2/replicas: 3/' config/manager/manager.yaml
rm config/manager/manager.yaml.orig
mkdir -p "$(dirname "$archive")"
tar -czf "$archive" --owner=0 --group=0 .
