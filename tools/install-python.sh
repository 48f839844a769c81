#!/bin/sh
# Makes a virtual environment hold a list of requirements: tools/install-python.sh VENV REQUIREMENTS
set -eu
venv=$1 requirements=$2

cmp -s "$requirements" "$venv/installed.txt" && exit 0
echo "Installing the Python packages of $requirements into $venv" >&2
[ -x "$venv/bin/python" ] || python3 -m venv "$venv"
"$venv/bin/python" -m pip install --quiet -r "$requirements"
cp "$requirements" "$venv/installed.txt"
