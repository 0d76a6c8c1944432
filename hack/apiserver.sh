#!/usr/bin/env bash
# Builds kube-apiserver of the given release, such as 1.37.2, as target/kubernetes/RELEASE/kube-apiserver.
set -euo pipefail

readonly release=${1:-}
if [[ ! $release =~ ^1\.([0-9]+)\.[0-9]+$ ]]; then
  echo "\"$release\" is not a Kubernetes release; run, for example, make apiserver K8S=1.37.2" >&2
  exit 2
fi
readonly minor=${BASH_REMATCH[1]} folder=$PWD/target/kubernetes/$release
mkdir -p "$folder/module"
cd "$folder/module"

# Kubernetes' go.mod points at folders of its repository, which are published as modules v0.MINOR.PATCH.
echo "module apiserver" >go.mod
upstream=$(go list -m -f '{{.GoMod}}' "k8s.io/kubernetes@v$release")
sed -E -e 's|^module .*|module apiserver|' -e "s|(k8s.io/[a-z-]+) => \./staging/.*|\1 => \1 v0.${release#1.}|" "$upstream" >go.mod
go mod edit -require "k8s.io/kubernetes@v$release"

# The server takes its version, and so which APIs and features are on, from these variables.
readonly version=k8s.io/component-base/version
CGO_ENABLED=0 go build -mod=mod -gcflags=all=-dwarf=false -o "$folder/kube-apiserver" \
  -ldflags "-s -w -X $version.gitVersion=v$release -X $version.gitMajor=1 -X $version.gitMinor=$minor" \
  k8s.io/kubernetes/cmd/kube-apiserver
