#!/usr/bin/env bash
# Fails if snapshots/ holds a file that is not in the list of those the tests used.
set -euo pipefail

status=0
for snapshot in snapshots/*; do
  if ! grep -qF "/$snapshot" "${1:?give the list}"; then
    echo "No test uses $snapshot; delete it." >&2
    status=1
  fi
done
exit "$status"
