# shellcheck shell=bash disable=SC2034 # the scripts that source this use the lists
# What popmeter needs on Debian 12, and how it is installed.

BUILD_PACKAGES=(
    autoconf automake libtool make pkg-config gcc libc6-dev gfortran python3
    mpich libmpich-dev openmpi-bin libopenmpi-dev
    libjansson-dev libinih-dev libdw-dev libhwloc-dev libmetis-dev libopen-trace-format2-dev
    libcurl4-openssl-dev libsqlite3-dev libmicrohttpd-dev libmunge-dev libslurm-dev curl
)
CLUSTER_PACKAGES=(slurm-wlm munge iproute2)
TEST_PACKAGES=(
    python3-pytest python3-jsonschema python3-yaml python3-selenium python3-mpi4py libcmocka-dev
    g++ clang libomp-dev cmake git binutils strace procps locales man-db openssl libjson-c-dev
    hpcc lammps lammps-examples scalapack-mpi-test lmod tmux prometheus sqlite3 otf2-tools vite
    chromium chromium-driver firefox-esr poppler-utils fonts-dejavu-core nginx-light mypy
)
AARCH64_PACKAGES=(mmdebstrap e2fsprogs qemu-system-arm gcc-aarch64-linux-gnu git)
GUEST_PACKAGES=(mmdebstrap debian-archive-keyring gpg e2fsprogs qemu-system-x86 git python3-pytest)

install_packages() {
    # Two steps of CI may install at once, and apt would refuse the second.
    local package missing=() apt=(flock /var/lib/dpkg env DEBIAN_FRONTEND=noninteractive apt-get -qq)

    if ! command -v dpkg-query >/dev/null; then
        echo "This script is for Debian. Elsewhere, build as docs/development.md describes." >&2
        exit 1
    fi
    for package; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} != 0 ] || return 0
    echo "Installing with apt-get: ${missing[*]}" | fold -s
    [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
    # One source that does not answer need not matter; if it does, the installation says so.
    "${apt[@]}" update || true
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs a package that Debian 12 lacks from conda-forge, and prints its prefix.
conda_package() {
    local folder=${XDG_CACHE_HOME:-$HOME/.cache}/popmeter-${1//[^a-z0-9.]/-}

    if [ ! -e "$folder/installed" ]; then
        echo "Installing with micromamba: $1" >&2
        rm -rf "$folder"
        micromamba create -q -y -p "$folder" --override-channels -c conda-forge "$1" >&2 || return
        touch "$folder/installed"
    fi
    echo "$folder"
}

# The folder of NVIDIA's nvml.h.
nvml_include() {
    local prefix

    prefix=$(conda_package cuda-nvml-dev) && echo "$prefix"/targets/*/include
}
