#!/bin/sh
# Compares the NEON build of the kernels with the baseline build, on any machine that has
# aarch64-linux-gnu-gcc and qemu-aarch64: test-neon.sh [FOLDER]
set -eu
cd "$(dirname "$0")/.."
out=${1:-build/neon}
cc="aarch64-linux-gnu-gcc -std=c11 -O2 -ffp-contract=off -D_XOPEN_SOURCE=700 -Wall -Wextra -Wconversion -Werror
    -Wno-missing-field-initializers -Iinclude -Isrc -ffunction-sections"

mkdir -p "$out"
for kernel in src/codec/kernels/*.c; do
    $cc -DVECTOR_NEON -c "$kernel" -o "$out/$(basename "$kernel" .c).o"
done
# The linker drops what the test never calls, and with it any need for the rest of the library.
$cc -static -Wl,--gc-sections -o "$out/test_kernels" tests/unit/test_kernels.c src/codec/*.c src/codec/kernels/*.c "$out"/*.o -lm
qemu-aarch64 "$out/test_kernels"
