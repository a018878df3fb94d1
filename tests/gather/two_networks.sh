#!/bin/sh
# two_networks.sh COMMAND...: runs it in a network of its own, at 10.9.0.1. A cable leads from there
# to a second network, at 10.9.0.2, which `nsenter --net=/run/netns/far` enters.
set -eu
if [ "$1" != --inside ]; then
    exec unshare --net --mount "$0" --inside "$@"
fi
shift
mount -t tmpfs tmpfs /run
ip netns add far
ip link add near type veth peer name far netns far
ip address add 10.9.0.1/24 dev near
ip -n far address add 10.9.0.2/24 dev far
for link in lo near; do ip link set $link up; done
for link in lo far; do ip -n far link set $link up; done
exec "$@"
