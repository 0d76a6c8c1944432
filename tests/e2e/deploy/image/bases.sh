#!/usr/bin/env bash
# Makes stand-ins for the Dockerfile's two base images. The Rust one exists only for this machine's CPU.
set -euo pipefail
{ read -r rust && read -r runtime; } < <(grep ^FROM Dockerfile | grep -o '[^ ]*:[^ ]*')
cd "$ENGINE"
echo '{"default": [{"type": "insecureAcceptAnything"}]}' >policy.json
mkdir -p log root/{tmp,usr/local/cargo}
touch log/calls
cp -R rust root/stand-ins
for folder in bin lib lib64; do ln -s "usr/$folder" "root/$folder"; done

container=$(engine from scratch)
engine copy "$container" root /
engine config --env PATH=/stand-ins:/toolchain/bin:/usr/bin --env CARGO_HOME=/usr/local/cargo \
  --env "SHARED_HOME=${CARGO_HOME:-$HOME/.cargo}" --env "SHARED_TARGET=$SHARED_TARGET" "$container"
engine commit "$container" "$rust"

engine manifest create "$runtime"
for cpu in amd64 arm64; do
  container=$(engine from scratch)
  engine config --arch "$cpu" "$container"
  engine commit --manifest "$runtime" "$container" "localhost/runtime:$cpu"
done
