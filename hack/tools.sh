#!/usr/bin/env bash
# Installs from conda-forge, under target/tools, whichever of the tests' programs are missing.
set -euo pipefail

readonly prefix=$PWD/target/tools
packages=()
while read -r program package; do
  if ! PATH=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$PATH:$prefix/bin command -v "$program" >/dev/null; then
    packages+=("$package")
  fi
done <<'LIST'
kube-apiserver kubernetes-server>=1.33
kube-controller-manager kubernetes-server>=1.33
etcd etcd
kubectl kubernetes-client>=1.33
kustomize kustomize
helm kubernetes-helm>=4
actionlint actionlint
shellcheck shellcheck
strace strace
xmllint libxml2
buildah buildah
buildah netavark
LIST
[[ ${#packages[@]} -gt 0 ]] || exit 0

for client in micromamba mamba conda; do
  if command -v "$client" >/dev/null; then
    action=create
    if [[ -d $prefix/conda-meta ]]; then action=install; fi
    "$client" "$action" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}" && exit 0
  fi
done
echo "Could not install ${packages[*]}, so the tests that need them will say SKIPPED." >&2
echo "Install micromamba, mamba or conda, or put the programs on PATH or in KUBEBUILDER_ASSETS." >&2
