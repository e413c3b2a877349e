#!/usr/bin/env bash
# Compiles and links the C that needs no Python (the kernels and CRC32C) for the other platforms, with Zig's Clang.
# Nothing is run. A warning is an error.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

make_sdist
package=$TREE/src/fastproto
cat >"$WORK/plain.c" <<'END'
#include "crc32c.h"
#include "simd/kernel.h"

int main(int argc, char **argv) {
    const uint8_t *bytes = (const uint8_t *)argv[0];
    fp_crc_init(argc > 1);
    return (int)fp_crc_masked(bytes, 1) + (int)fp_find_kernel(NULL)->count(bytes, 1);
}
END

for target in {x86_64,aarch64}-{windows-gnu,macos,linux-musl}; do
    say "$target"
    "$PYTHON" -m ziglang cc -target "$target" -std=c11 -O2 -Wall -Wextra -Wpedantic -Werror \
        -I "$package/_native" -I "$package/_records" "$WORK/plain.c" "$package/_native/simd/kernel.c" \
        -o "$WORK/plain-$target"
done

say passed
