#!/bin/sh
# Installs the peers of `make bench` and `make conformance` under a folder: torch, transformers and the
# quantizers from PyPI, and llama.cpp from conda-forge. To use your own llama.cpp, link its install prefix
# to FOLDER/llama.cpp.
set -eu
folder=$1

tools/install-packages.sh build test time chromium
tools/install-python.sh "$folder/venv" tests/conformance/requirements.txt
[ -e "$folder/llama.cpp/bin/llama-quantize" ] && exit 0

conda=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "llama.cpp is needed: install micromamba, or link a llama.cpp install prefix to $folder/llama.cpp" >&2
    exit 1
}
echo "Installing llama.cpp from conda-forge into $folder/llama.cpp" >&2
"$conda" create --quiet --yes --prefix "$(cd "$folder" && pwd)/llama.cpp" --channel conda-forge 'llama.cpp=*=cpu*'
