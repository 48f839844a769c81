#!/bin/sh
# Drives the page in Chromium, after `make`: tools/test-browser.sh [VENV [PYTEST OPTIONS...]]
set -eu
cd "$(dirname "$0")/.."
venv=${1:-build/venv}
[ $# = 0 ] || shift

tools/install-packages.sh test chromium fonts-dejavu-core
tools/install-python.sh "$venv" tests/requirements.txt
"$venv/bin/python" -m pip install --quiet -r tests/browser/requirements.txt
"$venv/bin/python" -m pytest tests/browser "$@"
