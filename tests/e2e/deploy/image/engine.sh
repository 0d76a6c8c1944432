#!/usr/bin/env bash
# buildah with a store of its own. Builds borrow this machine's programs, and nothing is pulled or pushed.
set -euo pipefail
buildah=(buildah --root "$ENGINE/store" --runroot "$ENGINE/run" --storage-driver vfs)
# Where cache mounts are kept.
export TMPDIR=$ENGINE
# Where conda-forge puts netavark, which buildah looks for even when it needs no network.
CONTAINERS_HELPER_BINARY_DIR=$(dirname "$(realpath "$(command -v buildah)")")/../lib/podman
export CONTAINERS_HELPER_BINARY_DIR
case "$1 ${2-}" in
  build*)
    sysroot=$(rustc --print sysroot)
    cargo_home=${CARGO_HOME:-$HOME/.cargo}
    mounts=(--volume "$ENGINE/log:/log" --volume "$sysroot:/toolchain:ro")
    for folder in /usr/{bin,include,lib,lib64,libexec} /etc/alternatives "$cargo_home" "$SHARED_TARGET"; do
      if [[ -d $folder ]]; then mounts+=(--volume "$folder:$folder"); fi
    done
    # podman's default is --layers. Without --ulimit, buildah asks for more than a container may grant.
    exec "${buildah[@]}" build --isolation chroot --pull=never --layers \
      --ulimit nofile=4096:4096 --ulimit nproc=4096:4096 \
      --signature-policy "$ENGINE/policy.json" "${mounts[@]}" "${@:2}"
    ;;
  "manifest push")
    echo "push ${*: -1}" >>"$ENGINE/log/calls"
    "${buildah[@]}" manifest inspect "${@: -2:1}" >"$ENGINE/log/pushed"
    exec "${buildah[@]}" "${@:1:$#-1}" --signature-policy "$ENGINE/policy.json" "oci:$ENGINE/registry"
    ;;
  from* | commit*) exec "${buildah[@]}" "$1" --signature-policy "$ENGINE/policy.json" "${@:2}" ;;
  *) exec "${buildah[@]}" "$@" ;;
esac
