#!/bin/bash
# Cross-builds this source tree for AArch64, and runs the monitor's and the API's tests on an
# emulated machine whose counter runs at 25 MHz. Needs root.
#
#   run.sh RESULTS [parallel|counted [PYTEST ARGUMENTS]]
#
# RESULTS is a folder for the JUnit files.
# The guest is a Debian 12 whose packages are only unpacked. It is kept in the user's cache.
set -euo pipefail
[ $# -ge 1 ] || { sed -n '5s/^# */usage: /p' "$0" >&2; exit 2; }
results=$(realpath -m "$1")
cd "$(dirname "$0")/../.."
# shellcheck source=contrib/packages.sh
. contrib/packages.sh
# shellcheck source=tests/guest/root.sh
. tests/guest/root.sh
dir=${XDG_CACHE_HOME:-$HOME/.cache}/popmeter-aarch64
root=$dir/root
libraries=$root/usr/lib/aarch64-linux-gnu
packages=(
    base-files bash dash coreutils util-linux mount hostname iproute2 procps grep sed libc-bin
    linux-image-cloud-arm64 gcc g++ gfortran make pkgconf mpich libmpich-dev openmpi-bin
    libopenmpi-dev libjansson-dev libinih-dev libdw-dev libcmocka-dev
    python3-pytest python3-jsonschema python3-mpi4py clang libomp-dev binutils strace gawk findutils
    gzip locales otf2-tools libopen-trace-format2-dev libcurl4-openssl-dev libsqlite3-dev
    libmicrohttpd-dev libmunge-dev cmake
)
# The tests of polls and of OpenMP's times, whose figures rest on short intervals.
short='polls or -polling or loaded_locally or spin or gets_a_range or overlap or storms'
short+=' or each_construct or lasts_the_whole or own_handle or without_a_cycle_counter'

create() {
    [ "$(cat "$dir/recipe" 2>/dev/null)" != "${packages[*]}" ] || return 0
    rm -rf --one-file-system "$dir"
    debian_root bookworm "$root" --variant=extract --architectures=arm64 --include="${packages[*]}"
    printf 'root:x:0:0::/root:/bin/bash\n' >"$root/etc/passwd"
    printf '127.0.0.1 localhost arm\n' >"$root/etc/hosts"
    /usr/bin/python3 -m compileall -q -s "$root" -p / "$root"/usr/lib/python3{,.11} >/dev/null || true
    echo "${packages[*]}" >"$dir/recipe"
}

build() {
    copy_sources "$root/src"
    cd "$root/src"
    if [ ! -e Makefile ] || [ configure.ac -nt Makefile ]; then
        autoreconf -fi
        PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$libraries/pkgconfig ./configure \
            --host=aarch64-linux-gnu --prefix=/opt/popmeter --enable-werror \
            CC="aarch64-linux-gnu-gcc --sysroot=$root" FC=gfortran PYTHON=/usr/bin/python3 \
            --with-mpich="$root/usr/include/aarch64-linux-gnu/mpich" \
            --with-openmpi="$libraries/openmpi/include" --without-abi
    fi
    make -j"$(nproc)" install DESTDIR="$root"
    make -j"$(nproc)" check TESTS=
}

# boot MACHINE [PYTEST ARGUMENTS]: runs those tests, or the ones that MACHINE.txt lists.
boot() {
    local disk=$dir/$1.img machine chosen scale # see tests/work.h

    case $1 in
    # Two cores in real time. A reading of the counter can take tens of microseconds there.
    parallel) machine=(-smp 2) chosen="not ($short)" scale=25 ;;
    # One core on which each instruction takes a nanosecond, so short times keep their proportions.
    counted) machine=(-smp 1 -icount 'shift=0,sleep=off') chosen=$short scale=5 ;;
    *) echo "run.sh: there is no machine $1" >&2 && exit 2 ;;
    esac
    if [ $# = 1 ]; then
        grep '^tests\|^-' "tests/aarch64/$1.txt"
        echo "-k $chosen"
    else
        printf '%s\n' "${@:2}"
    fi >"$root/arguments"
    rm -f "$disk" "$results/$1.xml"
    mke2fs -q -t ext4 -d "$root" "$disk" 4G >/dev/null
    # Without nokaslr, each system call changes page tables twice, and QEMU empties its TLB.
    qemu-system-aarch64 -machine virt -cpu neoverse-n1,cntfrq=25000000 "${machine[@]}" -m 3G \
        -nic none -nographic -no-reboot -kernel "$root"/boot/vmlinuz-* \
        -drive "file=$disk,format=raw,if=none,id=disk,cache=unsafe" \
        -device nvme,drive=disk,serial=root -append "root=/dev/nvme0n1 rw rootwait quiet panic=-1 \
            nokaslr mitigations=off init_on_alloc=0 \
            TEST_WORK_SCALE=$scale init=/src/tests/aarch64/init.sh" </dev/null
    debugfs -R "dump /results.xml $results/$1.xml" "$disk" 2>/dev/null
    [ "$(debugfs -R 'cat /status' "$disk" 2>/dev/null)" = 0 ]
}

install_packages "${AARCH64_PACKAGES[@]}"
create
(build) >"$dir/build.log" 2>&1 || { tail -n 30 "$dir/build.log" >&2; exit 1; }
mkdir -p "$results"
if [ $# -gt 1 ]; then
    boot "${@:2}"
else
    status=0
    boot counted || status=1
    boot parallel && exit $status
fi
