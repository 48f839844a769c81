#!/bin/sh
# Installs the system packages that the named jobs lack: tools/install-packages.sh build test lint
# On Debian and Ubuntu it says what it will install, and does. Elsewhere it leaves that to you.
set -eu

packages_for() {
    case $1 in
    build) echo build-essential cmake pkg-config python3 libyaml-dev libpcre2-dev libxxhash-dev \
        libcurl4-openssl-dev libssl-dev libmicrohttpd-dev ;;
    test) echo libcmocka-dev python3-venv python3-dev git ;;
    lint) echo clang clang-format clang-tidy shellcheck ;;
    *) echo "$1" ;;
    esac
}

command -v dpkg-query >/dev/null || exit 0

missing=
for job in "$@"; do
    for package in $(packages_for "$job"); do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
    done
done
[ -n "$missing" ] || exit 0

echo "Installing with apt-get:$missing" >&2
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
$sudo apt-get update -qq
# shellcheck disable=SC2086 # one word for each package
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing >/dev/null
