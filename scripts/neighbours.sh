#!/bin/sh
# Test with PyTorch, Grain, Beam, the tfrecord package and a Dask cluster that loses a worker.
#
#     scripts/neighbours.sh [PYTHON]
#
# PYTHON must have those and fastproto. Without it, they are installed in build/neighbours, which takes some gigabytes.
set -eu
cd "$(dirname "$0")/.."

python=${1:-build/neighbours/bin/python}
if [ $# -eq 0 ]; then
    python3 -m venv build/neighbours
    "$python" -m pip install --quiet ".[beam,dask]" pytest distributed torch grain tfrecord array-record
fi
FASTPROTO_REQUIRE_NEIGHBOURS=1 exec "$python" -m pytest -q tests/neighbours tests/records/test_index.py \
    tests/safety/test_golden.py tests/safety/test_public_names.py
