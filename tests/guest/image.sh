#!/bin/bash
# The disk of a one-node cluster as sites run them: a newer Debian's Slurm, systemd and cgroup v2.
# Needs root. tests/guest/machine.py boots it.
#
#   image.sh create DIR SUITE   makes DIR/root and DIR/disk.img, unless they are up to date
#   image.sh build DIR          builds this source tree in DIR/root, and packs it and the tests'
#                               MPI programs as DIR/popmeter.tar
#   image.sh run DIR COMMAND... runs a command in DIR/root, on this machine's kernel
#
# The disk has no popmeter on it, and is never written to, so each boot starts from a fresh site.
set -euo pipefail
[ $# -ge 2 ] || { echo "usage: $0 create DIR SUITE | build DIR | run DIR COMMAND..." >&2; exit 2; }
top=$(realpath "$(dirname "$0")/../..") dir=$(realpath -m "$2")
root=$dir/root
cd "$top"
# shellcheck source=contrib/packages.sh
. contrib/packages.sh
# shellcheck source=tests/guest/root.sh
. tests/guest/root.sh
packages=(
    systemd systemd-sysv libpam-systemd dbus udev mount linux-image-cloud-amd64 initramfs-tools
    qemu-guest-agent procps openssl lammps slurmdbd mariadb-server
    "${CLUSTER_PACKAGES[@]}" "${BUILD_PACKAGES[@]}"
)

inside() {
    # shellcheck disable=SC2016 # for the inner shell
    unshare --mount --pid --fork sh -ec 'mount -t proc proc "$0/proc"; mount --rbind /dev "$0/dev"
        mount --rbind /sys "$0/sys"
        exec chroot "$0" env -i HOME=/root PATH=/usr/sbin:/usr/bin "$@"' "$root" "$@"
}

create() {
    local recipe="$1 ${packages[*]} libmariadb3"

    [ "$(cat "$dir/recipe" 2>/dev/null)" != "$recipe" ] || return 0
    rm -rf --one-file-system "$root" "$dir/disk.img" "$dir/recipe"
    debian_root "$1" "$root" --variant=apt --dpkgopt=force-unsafe-io \
        --dpkgopt='path-exclude=/usr/share/doc/*' --include="${packages[*]}"
    echo g1 >"$root/etc/hostname"
    printf '127.0.0.1 localhost\n10.99.0.1 g1\n' >"$root/etc/hosts"
    inside systemctl --quiet disable slurmd slurmctld slurmdbd mariadb
    # With the client library of MariaDB 11.8.9, slurmdbd's first query fails, so it gets this one.
    (cd "$root/tmp" && apt-get -qq download libmariadb3 2>/dev/null)
    dpkg-deb -x "$root"/tmp/libmariadb3*.deb "$root/opt/mariadb-client"
    mke2fs -q -t ext4 -d "$root" "$dir/disk.img" 6G >/dev/null
    echo "$recipe" >"$dir/recipe"
}

build() {
    copy_sources "$root/src"
    cp -u "$(nvml_include)/nvml.h" "$root/usr/local/include"
    # shellcheck disable=SC2016 # for the inner shell
    inside sh -ec 'cd /src; rm -rf /staged
        if [ ! -e Makefile ] || [ configure.ac -nt Makefile ]; then
            autoreconf -fi
            ./configure --prefix=/opt/popmeter --with-slurm --with-mpich --with-openmpi --with-nvml \
                CFLAGS=-O1
        fi
        make -j"$(nproc)" install DESTDIR=/staged
        mkdir -p /staged/usr/local/bin /staged/usr/local/lib
        cp tests/gpu/use-gpu /staged/usr/local/bin
        gcc -shared -fPIC tests/gpu/nvml.c -o /staged/usr/local/lib/libnvidia-ml.so.1
        mpicc.mpich -O2 -g -Itests tests/slurm/app.c -o /staged/usr/local/bin/app
        gcc -O2 -Itests -fopenmp tests/job/plain.c -o /staged/usr/local/bin/plain
        mpicc.mpich -O2 -g -Itests -Iapi -fopenmp tests/slurm/sleeper.c \
            -L/staged/opt/popmeter/lib -lpopmeter -o /staged/usr/local/bin/sleeper' \
        >"$dir/build.log" 2>&1 || { tail -n 30 "$dir/build.log" >&2; exit 1; }
    tar -C "$root/staged" -cf "$dir/popmeter.tar" opt/popmeter usr/local/bin usr/local/lib
    # A running guest has this file as a drive, whose size cannot change.
    truncate -s 512M "$dir/popmeter.tar"
}

case $1 in
create) create "$3" ;;
build) build ;;
run) inside "${@:3}" ;;
*) exit 2 ;;
esac
