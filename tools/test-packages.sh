#!/bin/sh
# Builds each package, installs it in a temporary folder and uses it. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/.."
venv=${PACKAGING_VENV:-build/packaging}

tools/install-packages.sh build test dpkg-dev file zsh fish
tools/install-python.sh "$venv" tests/packaging/requirements.txt
[ -e build/CMakeCache.txt ] || cmake -S . -B build --log-level=WARNING
cmake --build build --parallel "$(getconf _NPROCESSORS_ONLN)" >build/packaging.log
"$venv/bin/python" -m pytest tests/packaging "$@"
