#!/bin/sh
# Runs each fuzzer, or those named, under ASan and UBSan: tools/fuzz.sh VENV SECONDS [NAME...]
# Their inputs grow from run to run in build/fuzz/inputs. One that fails is saved in build/fuzz/findings;
# once the fault is mended, move it to tests/fuzz/findings/NAME, which every run replays.
set -eu
venv=$1 seconds=$2
shift 2
[ $# -gt 0 ] || set -- gguf safetensors pytorch json rules source folder
# With 0 seconds the run is short and the same each time, as CI needs it to be.
extent=-max_total_time=$seconds seed=0
[ "$seconds" != 0 ] || extent=-runs=3000 seed=1
build=build/fuzz jobs=$(getconf _NPROCESSORS_ONLN)

tools/install-packages.sh clang libclang-rt-dev
mkdir -p "$build/findings"
CC=clang cmake -S . -B "$build" -DASSAY_TESTS=ON -DASSAY_WERROR=ON -DCMAKE_TARGET_MESSAGES=OFF \
    -DASSAY_SANITIZE=fuzzer-no-link,address,undefined >"$build/configure.log"
cmake --build "$build" --parallel "$jobs" --target fuzzers >/dev/null
"$venv/bin/python" tests/fuzz/make_inputs.py "$build/inputs"

for name in "$@"; do
    program=$build/tests/fuzz/fuzz_$name
    [ -e "$program" ] || program=$build/tests/fuzz/fuzz_file
    replayed=tests/fuzz/findings/$name
    [ -d "$replayed" ] || replayed=$build/inputs/$name
    "$program" "$extent" -seed="$seed" -max_len=16384 -timeout=20 -malloc_limit_mb=1024 \
        -entropic_scale_per_exec_time=1 \
        -artifact_prefix="$build/findings/$name-" "$build/inputs/$name" "$replayed" >"$build/$name.log" 2>&1 || {
        grep -E -m 30 'ERROR|runtime error|#[0-9] |SUMMARY|written to' "$build/$name.log"
        exit 1
    }
    echo "$name: $(tail -n 1 "$build/$name.log")"
done
