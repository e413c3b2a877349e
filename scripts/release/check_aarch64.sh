#!/usr/bin/env bash
# Cross-compiles the whole package for aarch64 and runs the codec's tests on the NEON kernel under qemu.
#
#   check_aarch64.sh PREFIX
#
# Needs gcc-aarch64-linux-gnu, qemu-user, and in PREFIX an aarch64 CPython of the same minor version as $PYTHON:
#
#   micromamba create -p PREFIX --platform linux-aarch64 -c conda-forge python=3.11
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

prefix=$(cd "${1:?name the prefix of an aarch64 CPython}" && pwd)
version=$(ask "$PYTHON" 'sysconfig.get_python_version()')
[[ -x $prefix/bin/python$version ]] || fail "$prefix has no Python $version"
make_sdist

say "an aarch64 wheel"
gcc="aarch64-linux-gnu-gcc -I$prefix/include/python$version"
CC=$gcc LDSHARED="$gcc -shared" _PYTHON_HOST_PLATFORM=linux-aarch64 \
    SETUPTOOLS_EXT_SUFFIX=.cpython-${version/./}-aarch64-linux-gnu.so make_wheel "$PYTHON" aarch64

environment=$WORK/aarch64
rm -rf "$environment"
mkdir -p "$environment/bin"
echo "home = $prefix/bin" >"$environment/pyvenv.cfg"
"$PYTHON" -m pip install --quiet --target "$environment/lib/python$version/site-packages" --only-binary :all: \
    --platform linux_aarch64 --platform manylinux2014_aarch64 --platform manylinux_2_28_aarch64 \
    "$WORK"/wheels/aarch64/*.whl pytest hypothesis protobuf
write_emulator "$environment/bin/python" "$prefix/bin/python$version" \
    qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu

say "the codec's tests on NEON"
run_emulated_tests "$environment/bin/python" neon

say passed
