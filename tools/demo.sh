#!/bin/sh
# Makes a small model and a broken copy of it, and shows what assay says of them: tools/demo.sh ASSAY FOLDER
set -eu
assay=$1 folder=$2

# show EXPECTED-STATUS ARGUMENT...
show() {
    expected=$1
    shift
    printf '\n$ %s %s\n' "$assay" "$*"
    status=0
    "$assay" "$@" || status=$?
    [ "$status" = "$expected" ]
}

python3 "$(dirname "$0")/make_sample.py" "$folder"
show 0 info "$folder/tiny-llama"
show 0 tensors "$folder/tiny-llama" --fold
show 0 stats "$folder/tiny-llama" --group layer
show 0 check "$folder/tiny-llama" --deep
show 1 check "$folder/tiny-llama-broken"
