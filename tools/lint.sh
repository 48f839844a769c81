#!/bin/sh
# Every linter and type checker, on a configured build: tools/lint.sh VENV BUILD
set -eu
venv=$1 build=$2

git ls-files '*.c' '*.h' | xargs clang-format --dry-run --Werror
"$venv/bin/python" tools/check_layers.py
"$venv/bin/ruff" format --check --quiet .
"$venv/bin/ruff" check --quiet .
"$venv/bin/mypy"
git ls-files '*.sh' .ci/run | xargs shellcheck
for extra in tools/lint-*.sh; do
    [ ! -e "$extra" ] || "$extra" "$venv"
done

# clang-tidy takes each file that the build compiles from this tree, once.
"$venv/bin/python" tools/compiled_sources.py "$build" "$build/tidy" |
    xargs -P "$(getconf _NPROCESSORS_ONLN)" -n 4 clang-tidy --quiet -p "$build/tidy" 2>"$build/tidy.log"
