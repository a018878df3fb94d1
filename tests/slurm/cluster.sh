#!/bin/bash
# A private Slurm cluster of two nodes on this machine. Needs root, and no systemd or cgroups.
#
#   cluster.sh up DIR             start it, with DIR/plugstack.conf if that exists
#   DIR/run USER HOST COMMAND...  run as root, alice or bob on "login", "n1" or "n2"
#   cluster.sh down DIR           end every process in it; DIR/log stays
#
# The cluster has its own process ids, network and mounts, so no port clashes, no packet leaves,
# and all of it ends with its first process. That also ends when the standard input of `up` does,
# so give it a pipe: a caller that is killed then leaves nothing running. Each node has its own host
# name, /dev/shm and DIR/local (from outside, DIR/nodes/HOST). DIR/slurm.extra adds to slurm.conf,
# and DIR/slurm.node replaces the nodes' CPUs=4.
set -euo pipefail
[ $# -ge 2 ] || { echo "usage: $0 up|down DIR" >&2; exit 2; }
self=$(realpath "$0") dir=$(realpath -m "$2")
nodes=(n1 n2)
path=/usr/sbin:/usr/bin:/sbin:/bin

wait_until() {
    local end=$((SECONDS + 60))
    until "$@"; do
        [ $SECONDS -lt $end ] || { echo "$0: gave up waiting for: $*" >&2; return 1; }
        sleep 0.03
    done
}

# The start time tells our process from a later one with the same id.
started() { awk '$3 != "Z" {print $22}' "/proc/$1/stat" 2>/dev/null; }
is_up() { [ -s "$dir/init" ] && read -r init since <"$dir/init" && [ "$(started "$init")" = "$since" ]; }
is_down() { ! is_up; }
has_child() { init=$(pgrep -P "$1"); }
is_listening() { [ -n "$(ss -Hltn "sport = $1")" ]; }
is_idle() {
    is_up || { tail -n 5 "$dir"/log/* >&2; exit 1; }
    [ -s "$dir/state/n1.pid" ] && [ -s "$dir/state/n2.pid" ] &&
        [ "$("$dir/run" root login sinfo -h -N -p main -o %t | grep -cx idle)" = ${#nodes[@]} ]
}

write_files() {
    mkdir -p "$dir"/{etc,home/{alice,bob,root},local,log,munge,nodes/{n1,n2},slurmd,state}
    (umask 077 && head -c 128 /dev/urandom >"$dir/munge/key")
    cp /etc/passwd /etc/group "$dir/etc"
    sed -i -E '/^(alice|bob|popmeter):/d' "$dir"/etc/{passwd,group}
    local id=61000
    for user in popmeter alice bob; do
        echo "$user:x:$id:$id::$dir/home/$user:/bin/bash" >>"$dir/etc/passwd"
        echo "$user:x:$id:" >>"$dir/etc/group"
        [ $user = popmeter ] || chown "$id:$id" "$dir/home/$user"
        id=$((id + 1))
    done
    printf '%s\n' '127.0.0.1 localhost login' '127.0.1.1 n1' '127.0.1.2 n2' >"$dir/etc/hosts"
    touch "$dir/plugstack.conf" "$dir/slurm.extra"
    [ -s "$dir/slurm.node" ] || echo CPUs=4 >"$dir/slurm.node"
    cat - "$dir/slurm.extra" >"$dir/slurm.conf" <<CONF
ClusterName=lab
SlurmctldHost=login(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$dir/munge/socket
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/slurmd/%n
SlurmctldPidFile=$dir/state/slurmctld.pid
SlurmdPidFile=$dir/state/%n.pid
SlurmctldLogFile=$dir/log/slurmctld.log
SlurmdLogFile=$dir/log/%n.log
PlugStackConfig=$dir/plugstack.conf
TmpFS=$dir/local/tmp
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,bf_interval=1,sched_interval=1
MpiDefault=pmi2
MailProg=/bin/true
ReturnToService=2
KillWait=2
MessageTimeout=30
NodeName=n1 NodeAddr=127.0.1.1 Port=17001 $(<"$dir/slurm.node") RealMemory=1000
NodeName=n2 NodeAddr=127.0.1.2 Port=17002 $(<"$dir/slurm.node") RealMemory=1000
PartitionName=main Nodes=ALL Default=YES
PartitionName=other Nodes=ALL
CONF
    printf '#!/bin/bash\nexec bash %q _run %q "$@"\n' "$self" "$dir" >"$dir/run"
    chmod 755 "$dir/run"
}

# Process 1 of the cluster.
inside() {
    hostname login
    ip link set lo up
    # getaddrinfo's AI_ADDRCONFIG and Open MPI's TCP want an interface that is not loopback.
    ip link add lab0 type veth peer name lab1
    ip address add 10.99.0.1/24 dev lab0
    ip link set lab0 up
    ip link set lab1 up
    for file in hosts passwd group; do mount --bind "$dir/etc/$file" "/etc/$file"; done
    mount -t tmpfs tmpfs /dev/shm
    export SLURM_CONF=$dir/slurm.conf
    munged --foreground --force --socket="$dir/munge/socket" --key-file="$dir/munge/key" \
        --pid-file="$dir/munge/pid" --seed-file="$dir/munge/seed" --origin=127.0.0.1 \
        &>"$dir/log/munged.out" &
    wait_until test -S "$dir/munge/socket"
    slurmctld -D -c &>"$dir/log/slurmctld.out" &
    wait_until is_listening 6817
    for node in "${nodes[@]}"; do
        mkdir -p "$dir/slurmd/$node" "$dir/nodes/$node/tmp"
        chmod 1777 "$dir/nodes/$node/tmp"
        unshare --uts --mount sh -ec "hostname $node
            mount --bind $dir/nodes/$node $dir/local
            mount -t tmpfs tmpfs /dev/shm
            exec slurmd -D -N $node" &>"$dir/log/$node.out" &
    done
    cat <&0 >/dev/null &
    wait $! # meanwhile bash reaps the orphans
}

up() {
    is_down || { echo "$0: $dir is already up" >&2; exit 1; }
    [ "$(id -u)" = 0 ] || { echo "$0: needs root" >&2; exit 1; }
    umask 022
    write_files
    setsid env -i PATH=$path unshare --pid --fork --kill-child --mount-proc --net --uts --ipc \
        bash "$self" _inside "$dir" <&0 &>"$dir/log/init.out" &
    wait_until has_child $! || { cat "$dir/log/init.out" >&2; exit 1; }
    echo "$init $(started "$init")" >"$dir/init"
    wait_until is_idle || { tail -n 5 "$dir"/log/* >&2; down; exit 1; }
}

down() {
    if is_up; then kill -KILL "$init"; fi
    wait_until is_down
}

run() {
    is_up || { echo "$0: $dir is down" >&2; exit 1; }
    local user=$1 host=$2 node=()
    shift 2
    [ "$host" = login ] || node=(nsenter --target "$(<"$dir/state/$host.pid")" --mount --uts)
    exec nsenter --target "$init" --pid --net --mount --uts --ipc "${node[@]}" \
        setpriv --reuid "$user" --regid "$user" --init-groups \
        env -i -C "$dir/home/$user" PATH="$dir/prefix/bin:$path" SLURM_CONF="$dir/slurm.conf" \
        HOME="$dir/home/$user" USER="$user" LANG=C.UTF-8 "$@"
}

case $1 in
up | down) "$1" ;;
_inside) inside ;;
_run) shift 2 && run "$@" ;;
*) echo "usage: $0 up|down DIR" >&2 && exit 2 ;;
esac
