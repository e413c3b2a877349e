#!/usr/bin/env bash
# Compiles for the other platforms with Zig's Clang. Nothing is run.
#
#   check_cross.sh [TARGET=HEADERS...]
#
# The C that needs no Python (the kernels and CRC32C) is compiled for every target, and a warning is an error. Given
# the folder of a target's own Python.h, such as aarch64-macos=PREFIX/include/python3.12, every extension is too.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

make_sdist
package=$TREE/src/fastproto
compile() { "$PYTHON" -m ziglang cc -std=c11 -I "$package/_wire" -I "$package/records" -o "$WORK/cross.o" -c "$@"; }

cat >"$WORK/crc.c" <<'END'
#include "crc32c.h"

uint32_t checksum(const uint8_t *bytes, size_t size, int portable, int narrow) {
    fp_crc_init(portable, narrow);
    return fp_crc_masked(bytes, size);
}
END

for target in {x86_64,aarch64}-{windows-gnu,macos,linux-musl}; do
    say "the plain C for $target"
    for file in "$package/_wire/simd/kernel.c" "$WORK/crc.c"; do
        compile -target "$target" -O2 -Wall -Wextra -Wpedantic -Werror "$file"
    done
done

[[ $# == 0 || -d $TREE/build/cython ]] || make_wheel "$PYTHON" plain
for pair in "$@"; do
    say "the extensions for ${pair%%=*}"
    find "$TREE/build/cython" -name '*.c' ! -name kernel.c | while read -r file; do
        basename "$file"
        compile -target "${pair%%=*}" -O0 -g0 -fno-sanitize=undefined -I "${pair#*=}" "$file"
    done
done

say passed
