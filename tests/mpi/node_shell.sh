#!/bin/sh
# Stands in for ssh: runs a command on this machine, under the given host name and, as ssh does,
# without the caller's environment.
while [ "${1#-}" != "$1" ]; do shift; done
host=$1
shift
exec unshare --uts env -i PATH="$PATH" HOME="$HOME" sh -c "hostname $host && exec $*"
