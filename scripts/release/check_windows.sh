#!/usr/bin/env bash
# Cross-compiles the whole package for Windows with MinGW, and runs the tests under Wine.
#
#   check_windows.sh PREFIX [PYTEST ARGUMENT...]
#
# Needs gcc-mingw-w64-x86-64, wine, wine64, and in PREFIX a Windows CPython of the same minor version as $PYTHON:
#
#   CONDA_OVERRIDE_WIN=10 micromamba create -p PREFIX --platform win-64 -c conda-forge python=3.11
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

prefix=$(cd "${1:?name the prefix of a Windows CPython}" && pwd)
version=$(ask "$PYTHON" 'sysconfig.get_config_var("py_version_nodot")')
[[ -f $prefix/python$version.dll ]] || fail "$prefix has no python$version.dll"
make_sdist

say "a Windows wheel"
# File descriptors belong to a C runtime, so use CPython's. Only Microsoft's compiler makes pyconfig.h define MS_WIN64.
x86_64-w64-mingw32-gcc -dumpspecs | sed 's/-lmsvcrt/-lucrt/g' >"$WORK/ucrt.specs"
gcc="x86_64-w64-mingw32-gcc -specs=$WORK/ucrt.specs -D_UCRT -DMS_WIN64 -I$prefix/include"
CC=$gcc LDSHARED="$gcc -shared -static-libgcc $prefix/python$version.dll" _PYTHON_HOST_PLATFORM=win-amd64 \
    SETUPTOOLS_EXT_SUFFIX=.cp$version-win_amd64.pyd make_wheel "$PYTHON" windows

packages=$WORK/windows
rm -rf "$packages"
# pip judges markers by the system that it runs on, so it would leave out the last two.
"$PYTHON" -m pip install --quiet --target "$packages" --only-binary :all: --platform win_amd64 \
    "$WORK"/wheels/windows/*.whl pytest hypothesis protobuf ruamel.yaml colorama tzdata

export WINEPREFIX=$WORK/wine WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml=" LANG=C.UTF-8
wine winecfg -v win10
# NumPy needs complex functions that only the real C runtime has. The prefix holds one, which Wine's own programs miss.
WINEDLLOVERRIDES+=";ucrtbase=n"
export WINEPATH=Z:$prefix/Library/bin PYTHONPATH=Z:$packages FASTPROTO_SHARED=Z:$FASTPROTO_SHARED
printf '#!/bin/sh\nexec wine "%s" "$@"\n' "$prefix/python.exe" >"$packages/python"
chmod +x "$packages/python"

say "the tests under Wine"
# Wine gives a program no standard streams unless they are pipes or a terminal.
: | run_tests "$packages/python" --ignore tests/wire/test_harness.py "${@:2}" 2>&1 | cat

say passed
