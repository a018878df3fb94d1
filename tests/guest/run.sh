#!/bin/bash
# Tests a site in a guest of a Debian suite, such as trixie. Needs root. The guest's disk is made
# once, and kept in the user's cache.
#
#   run.sh SUITE [PYTEST ARGUMENTS]    builds this source tree and runs the tests of this folder
#   run.sh SUITE --up                  keeps a guest running until interrupted; the tests then use it
#   run.sh SUITE --exec USER SCRIPT    runs a script in that guest, as the last test left it
set -euo pipefail
[ $# -ge 1 ] || { sed -n '5,7s/^# */usage: /p' "$0" >&2; exit 2; }
[ "$(id -u)" = 0 ] || exec sudo "$0" "$@"
cd "$(dirname "$0")/../.."
# shellcheck source=contrib/packages.sh
. contrib/packages.sh
export POPMETER_TEST_GUEST=${XDG_CACHE_HOME:-$HOME/.cache}/popmeter-guest-$1

if [ "${2:-}" != --exec ]; then
    install_packages "${GUEST_PACKAGES[@]}"
    tests/guest/image.sh create "$POPMETER_TEST_GUEST" "$1"
    tests/guest/image.sh build "$POPMETER_TEST_GUEST"
fi
case ${2:-} in
--up | --exec) PYTHONPATH=tests exec /usr/bin/python3 -m guest.by_hand "$POPMETER_TEST_GUEST" "${@:2}" ;;
*) exec /usr/bin/python3 -m pytest -q tests/guest "${@:2}" ;;
esac
