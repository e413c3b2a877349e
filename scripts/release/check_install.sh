#!/usr/bin/env bash
# The two ways to install from source, each into an environment that holds nothing else, and the wheel's contents.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

check_environment() {
    local installed
    installed=$("$WORK/$1/bin/python" -m pip list --format=freeze --exclude pip --exclude setuptools |
        cut -d= -f1 | xargs)
    [[ $installed == "fastproto-codec numpy tqdm zlib-ng" ]] || fail "the environment holds: $installed"
    run_main_job "$1"
}

make_sdist

say "a wheel from the sdist"
new_environment "$PYTHON" from-wheel
make_wheel "$WORK/from-wheel/bin/python" plain
"$WORK/from-wheel/bin/python" -m pip install --quiet "$WORK"/wheels/plain/*.whl
check_environment from-wheel

say "the wheel's contents"
"$PYTHON" "$ROOT/scripts/release/wheel_contents.py" "$WORK"/wheels/plain/*.whl

say "pip install git+file://"
new_environment "$PYTHON" from-git
"$WORK/from-git/bin/python" -m pip install --quiet "git+file://$WORK/clone"
check_environment from-git

say passed
