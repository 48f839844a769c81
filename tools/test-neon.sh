#!/bin/sh
# Compares the NEON build of the kernels with the baseline build, under qemu: test-neon.sh [FOLDER]
set -eu
cd "$(dirname "$0")/.."
out=${1:-build/neon}
cc="aarch64-linux-gnu-gcc -std=c11 -O2 -ffp-contract=off -D_XOPEN_SOURCE=700 -Wall -Wextra -Wconversion -Werror
    -Wno-missing-field-initializers -Iinclude -Isrc -ffunction-sections"

tools/install-packages.sh gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
mkdir -p "$out"
rm -f "$out"/*.o
for kernel in src/*/kernels/*.c; do
    object=$out/$(echo "$kernel" | tr / -)
    $cc -c "$kernel" -o "$object.baseline.o"
    $cc -DVECTOR_NEON -c "$kernel" -o "$object.neon.o"
done

# The linker drops what a test never calls, and with it any need for the rest of the library.
for test in tests/unit/test_*kernels.c; do
    $cc -static -Wl,--gc-sections -o "$out/test" "$test" src/codec/*.c "$out"/*.o -lm
    qemu-aarch64 "$out/test"
done
