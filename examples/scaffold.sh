#!/usr/bin/env bash
# Makes the project that an example describes: scaffold.sh EXAMPLE_FOLDER NEW_FOLDER
set -euo pipefail

recipe=$(cd "${1:?give an example folder}" && pwd)
mkdir -p "${2:?give a folder for the project}"
cd "$2"
bash -euo pipefail "$recipe/commands.sh"
cp -R "$recipe/files/." .
# Only `generate` builds a project with its own APIs, and that can wait until it is wanted.
kb-rs edit
