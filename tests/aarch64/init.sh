#!/bin/bash
# The first process of the guest that run.sh boots.
export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root LANG=C.UTF-8
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mountpoint -q /dev || mount -t devtmpfs devtmpfs /dev
mkdir -p /dev/shm /dev/pts
mount -t tmpfs tmpfs /dev/shm
mount -t devpts devpts /dev/pts
ln -s /proc/self/fd /dev/fd
ln -s /proc/self/fd/1 /dev/stdout
ln -s /proc/self/fd/2 /dev/stderr
hostname arm
echo 2 >/proc/sys/kernel/perf_event_paranoid
ip link set lo up
# Unpacking a package does not choose among alternatives.
ln -s libmpi.so.40 /usr/lib/aarch64-linux-gnu/libmpi.so
ldconfig
dmesg | grep -o 'timer.* running at .*MHz'

mapfile -t arguments </arguments
# The unit tests are built already, so make is to do nothing.
: >/src/Makefile
env -C /src POPMETER_TEST_PREFIX=/opt/popmeter POPMETER_TEST_BUILD=/src \
    python3 -m pytest -q --color=no --junitxml=/results.xml "${arguments[@]}"
echo $? >/status
sync
echo o >/proc/sysrq-trigger
sleep 60
