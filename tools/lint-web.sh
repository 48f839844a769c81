#!/bin/sh
# The page's formatter, linter and type checker: tools/lint-web.sh VENV [--write]
# They come from conda-forge, because Debian 12's are older than the JavaScript that the page is written in.
set -eu
tools=$(cd "$(dirname "$1")" && pwd)/web-tools
shift

if [ ! -x "$tools/bin/biome" ]; then
    command -v micromamba >/dev/null || {
        echo "Linting web/ needs micromamba, to install Biome and TypeScript" >&2
        exit 1
    }
    echo "Installing Biome and TypeScript into $tools" >&2
    micromamba create --quiet --yes --prefix "$tools" --channel conda-forge biome=2.4 typescript=5.9
fi

cd web
"$tools/bin/biome" check --error-on-warnings "$@" .
"$tools/bin/node" "$tools/lib/node_modules/typescript/bin/tsc" --project .
