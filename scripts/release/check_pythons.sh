#!/usr/bin/env bash
# Builds a wheel for each interpreter and runs the tests on it.
#
#   check_pythons.sh INTERPRETER...
#
# The first also runs them with NumPy 1.26, if it is old enough for that. A free-threaded one must turn the GIL on at
# import, and runs the tests that need no more than pytest, Hypothesis and protobuf.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"
(($#)) || fail "name at least one interpreter"

GIL_CHECK='import importlib, sys
assert not sys._is_gil_enabled()
importlib.import_module(sys.argv[1])
assert sys._is_gil_enabled(), f"{sys.argv[1]} left the GIL off"'
# The C harness does not depend on the interpreter.
TESTS=(--ignore tests/wire/test_harness.py)

make_sdist
failed=()
for interpreter in "$@"; do
    name=cp$(ask "$interpreter" 'sysconfig.get_config_var("py_version_nodot") + sys.abiflags')
    python=$WORK/$name/bin/python
    say "$name"
    new_environment "$interpreter" "$name"
    make_wheel "$python" "$name"
    wheel=$(echo "$WORK/wheels/$name"/*.whl)

    if [[ $name == *t ]]; then
        # The tests compare with upb, and the only wheel of protobuf for this interpreter is pure Python.
        "$python" -m pip install --quiet "$wheel" pytest hypothesis protobuf --no-binary protobuf
        for module in $(cd "$TREE/src" && find . -name '*.pyx' | sed 's|^\./||; s|\.pyx$||; s|/|.|g'); do
            "$python" -W ignore -c "$GIL_CHECK" "$module"
            echo "$module turns the GIL on"
        done
        # The leak tests take minutes on this interpreter, and it can load no extension once addresses are capped.
        PYTHONWARNINGS="ignore:The global interpreter lock" \
            run_tests "$python" "${TESTS[@]}" --ignore tests/safety/test_memory.py \
            -k "not within_one_gibibyte and not huge_shape_is_refused_before" || failed+=("$name")
        continue
    fi

    "$python" -m pip install --quiet "${wheel}[test]"
    "$python" -m pip list --format=freeze | grep '^numpy='
    run_tests "$python" "${TESTS[@]}" || failed+=("$name")

    if [[ $interpreter == "$1" && $name == cp31[012] ]]; then
        say "$name with NumPy 1.26"
        new_environment "$interpreter" oldest-numpy
        "$WORK/oldest-numpy/bin/python" -m pip install --quiet "${wheel}[test]" 'numpy==1.26.*'
        run_tests "$WORK/oldest-numpy/bin/python" "${TESTS[@]}" || failed+=("$name with NumPy 1.26")
    fi
done

((${#failed[@]} == 0)) || fail "${failed[@]}"
say passed
