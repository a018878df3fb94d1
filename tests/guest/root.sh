# shellcheck shell=bash
# For scripts that build this source tree inside another Debian. They run at its top.

# debian_root SUITE ROOT [OPTION OF MMDEBSTRAP]...
# From the mirror that this machine uses, with its setting for that mirror's dates.
debian_root() {
    local mirror

    mkdir -p "$(dirname "$2")"
    apt-get -qq update || true
    # shellcheck disable=SC2016 # apt's syntax
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    apt-config dump Acquire::Check-Valid-Until >"$2.apt.conf"
    mmdebstrap --quiet --aptopt="$2.apt.conf" "${@:3}" "$1" "$2" "$mirror"
}

# copy_sources FOLDER. Only files that differ are copied, and they get today's date. So make does
# just what is needed, also when another checkout was built there last.
copy_sources() {
    local file

    mkdir -p "$1"
    git ls-files -z --cached --others --exclude-standard | while IFS= read -rd '' file; do
        [ ! -e "$file" ] || cmp -s "$file" "$1/$file" || cp --parents "$file" "$1"
    done
}
