#!/usr/bin/env bash
# Builds a wheel for each interpreter and runs the tests on it.
#
#   check_pythons.sh INTERPRETER...
#
# CPython 3.10 also runs them with the oldest release of each dependency and extra that pyproject.toml allows.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"
(($#)) || fail "name at least one interpreter"

# The C harness does not depend on the interpreter.
TESTS=(--ignore tests/wire/test_harness.py)
# The `test` extra, less what has no free-threaded wheels: gRPC, Polars and DuckDB.
FREE_THREADED=(pytest hypothesis ml_dtypes ruamel.yaml s3fs "moto[server]" "dask[bag,dataframe,distributed]")

# check_oldest INTERPRETER WHEEL. It is called as a condition, where `set -e` does not hold.
check_oldest() {
    local python=$WORK/oldest/bin/python pins=$WORK/oldest/pins.txt
    new_environment "$1" oldest || return
    "$TREE/scripts/release/oldest.sh" >"$pins" || return

    # The tests' oracle needs a later protobuf, so the extras that hold protobuf back have their turns afterwards.
    "$python" -m pip install --quiet "$2[test]" -c <(grep -vE '^(protobuf|grpcio-tools)=' "$pins") &&
        run_tests "$python" "${TESTS[@]}" &&
        "$python" -m pip install --quiet "$2[proto]" -c <(grep -v ^protobuf= "$pins") &&
        run_tests "$python" tests/schema tests/codegen &&
        "$python" -m pip install --quiet "$2[compat]" -c "$pins" &&
        run_tests "$python" tests/compat &&
        "$python" -m pip install --quiet "$2[beam]" -c <(grep ^apache-beam= "$pins") &&
        FASTPROTO_REQUIRE_NEIGHBOURS=1 run_tests "$python" tests/neighbours/test_beam.py
}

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
        # The tests compare with upb, which has no wheel for this interpreter, and whose import would turn the GIL on.
        "$python" -m pip install --quiet "$wheel" "${FREE_THREADED[@]}" protobuf --no-binary protobuf
        PYTHON_GIL=0 run_tests "$python" "${TESTS[@]}" || failed+=("$name")
    else
        "$python" -m pip install --quiet "${wheel}[test]"
        run_tests "$python" "${TESTS[@]}" || failed+=("$name")
    fi

    if [[ $name == cp310 ]]; then
        say "$name with the oldest dependencies"
        check_oldest "$interpreter" "$wheel" || failed+=("$name with the oldest dependencies")
    fi
done

((${#failed[@]} == 0)) || fail "${failed[@]}"
say passed
