#!/usr/bin/env bash
# Scaffolds examples/demo under target/demo, and tries two Deployments against its webhooks.
set -euo pipefail

repository=$(cd "$(dirname "$0")/.." && pwd)
recipe=$repository/examples/demo
project=$repository/target/demo
program=$(cd "$(dirname "${KB_RS:?set KB_RS to the path of kb-rs}")" && pwd)/$(basename "$KB_RS")

announce() { printf '\n$ %s\n' "$*"; }

kb-rs() {
  announce kb-rs "$@"
  "$program" "$@"
}

rm -rf "$project"
mkdir -p "$project"
cd "$project"
# shellcheck source=/dev/null
source "$recipe/commands.sh"

announce "cp -R examples/demo/files/. .  # two handlers and two manifests"
cp -R "$recipe/files/." .
# The versions that kb-rs is tested with.
cp "$repository/Cargo.lock" .

status=0
kb-rs try -f manifests || status=$?

# The denial is the point, so only that outcome is a success.
if [[ $status != 1 || $("$program" try -f manifests/web.yaml 2>/dev/null) != *"+ "*"team: unowned"* ]]; then
  echo "error: the demo did not end in a diff and a denial" >&2
  exit 1
fi
