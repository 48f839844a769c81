#!/bin/sh
# Builds the source archive and, from it, a wheel that carries the libraries it needs: tools/build-wheel.sh [FOLDER]
# The wheel runs on any Linux whose glibc is no older than this machine's.
set -eu
cd "$(dirname "$0")/.."
folder=${1:-dist} venv=${PACKAGING_VENV:-build/packaging}

tools/install-packages.sh build test
tools/install-python.sh "$venv" tests/packaging/requirements.txt
PATH=$(cd "$venv/bin" && pwd):$PATH
unrepaired=$(mktemp -d)
trap 'rm -r "$unrepaired"' EXIT

python -m build --outdir "$unrepaired" --config-setting cmake.define.ASSAY_BUNDLE=ON
auditwheel repair --wheel-dir "$folder" "$unrepaired"/*.whl
mv "$unrepaired"/*.tar.gz "$folder"
