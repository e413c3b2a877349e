#!/usr/bin/env bash
# Prints constraints for pip that hold each dependency and extra at the least version that pyproject.toml allows.
set -euo pipefail
sed -n '/^dependencies = /,/^test = /p' "$(dirname "$0")/../../pyproject.toml" |
    sed 's/\[[a-z,]*\]>=/>=/' | grep -oE '[a-z.-]+>=[0-9.]+' | sed 's/>=/==/'
