# shellcheck shell=bash
# Sourced by the release checks. They run on x86-64 Linux, and check the commit at HEAD, not the work tree.
#
#   PYTHON   an interpreter that has the `release` extra (default: python3)
#   WORK     the folder to build in; name one to share the sdist and Cython's output between checks
set -euo pipefail

ROOT=$(git -C "$(dirname "${BASH_SOURCE[0]}")" rev-parse --show-toplevel)
PYTHON=$(command -v "${PYTHON:-python3}")
if [[ -z ${WORK:-} ]]; then
    WORK=$(mktemp -d)
    trap 'rm -rf "$WORK"' EXIT
fi
mkdir -p "$WORK"
WORK=$(cd "$WORK" && pwd)
# The unpacked sdist. Tests run from here, so they also show that the sdist is whole.
TREE=$WORK/tree

export FASTPROTO_SHARED=${FASTPROTO_SHARED:-$ROOT/../shared} PIP_DISABLE_PIP_VERSION_CHECK=1
unset PYTHONPATH FASTPROTO_KERNEL

say() { printf '\n== %s\n' "$*"; }

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# Leaves a clone of HEAD in $WORK/clone, its sdist in $WORK/sdist, and that unpacked in $TREE.
make_sdist() {
    local head
    head=$(git -C "$ROOT" rev-parse HEAD)
    [[ -f $WORK/commit && $(<"$WORK/commit") == "$head" ]] && return
    say "sdist of $head"
    rm -rf "$WORK"/{commit,clone,sdist,tree}
    git -c advice.detachedHead=false clone --quiet "$ROOT" "$WORK/clone"
    "$PYTHON" -m build --sdist --outdir "$WORK/sdist" "$WORK/clone" >"$WORK/sdist.log" 2>&1 ||
        fail "$(tail -n 30 "$WORK/sdist.log")"
    mkdir "$TREE"
    tar -xzf "$WORK"/sdist/*.tar.gz -C "$TREE" --strip-components=1
    echo "$head" >"$WORK/commit"
}

# new_environment INTERPRETER NAME makes $WORK/NAME.
new_environment() { "$1" -m venv --clear "$WORK/$2"; }

# make_wheel INTERPRETER NAME leaves a wheel of $TREE in $WORK/wheels/NAME. Only Cython's output is reused.
make_wheel() {
    rm -rf "$WORK/wheels/$2" "$TREE"/build/{lib,temp,bdist}.*
    "$1" -m pip wheel --quiet --no-deps --wheel-dir "$WORK/wheels/$2" "$TREE"
}

# run_tests INTERPRETER [PYTEST ARGUMENT...]
run_tests() { (cd "$TREE" && "$1" -m pytest -q -p no:cacheprovider "${@:2}"); }

# Prints a Python expression's value. ask INTERPRETER EXPRESSION
ask() { "$1" -c "import sys, sysconfig; print($2)"; }

# The README's main job and the command line, in a folder outside the checkout. run_main_job ENVIRONMENT
run_main_job() (
    bin=$WORK/$1/bin
    mkdir "$WORK/$1/job"
    cd "$WORK/$1/job"
    cp -R "$TREE"/examples/{tpu_sweep.py,tpu} .
    "$bin/python" tpu_sweep.py . | tee output
    grep -q '100,000 configs; the last has rho: 0.999 epsilon: 1e-05' output || fail "the sweep is wrong"
    echo 'node { name: "x" op: "NoOp" }' >graph.pbtxt
    "$bin/fastproto" set --type tensorflow.GraphDef -i graph.pbtxt 'node[0].device=/device:CPU:0'
    "$bin/fastproto" convert --type tensorflow.GraphDef graph.pbtxt graph.pb
    cmp graph.pb <(printf '\x0a\x18\x0a\x01x\x12\x04NoOp\x22\x0d/device:CPU:0') || fail "the edited graph is wrong"
    "$bin/fastproto" show --type tensorflow.GraphDef graph.pb | grep /device:CPU:0
)

# write_emulator SCRIPT INTERPRETER QEMU... The script is its own `sys.executable`, so subprocesses are emulated too.
write_emulator() {
    # shellcheck disable=SC2016
    printf '#!/bin/sh\nexec %s -0 "$0" "%s" "$@"\n' "${*:3}" "$2" >"$1"
    chmod +x "$1"
}

# run_emulated_tests SCRIPT KERNEL
run_emulated_tests() {
    local kernel
    kernel=$("$1" -c 'import fastproto.wire; print(fastproto.wire.kernel())')
    [[ $kernel == "$2" ]] || fail "the kernel is $kernel, not $2"
    "$1" "$TREE/examples/tpu_sweep.py"
    run_tests "$1" tests/message tests/wire/test_wire.py \
        "tests/wire/test_against_upb.py::test_every_type_length_and_alignment[$2]"
}
