#!/bin/sh
# Stands in for ssh: runs a command on this machine, under the given host name and, as ssh does,
# without the caller's environment. Only the machine's scale for work (see work.h) is passed on.
while [ "${1#-}" != "$1" ]; do shift; done
host=$1
shift
exec unshare --uts env -i PATH="$PATH" HOME="$HOME" \
    TEST_WORK_SCALE="${TEST_WORK_SCALE:-1}" sh -c "hostname $host && exec $*"
