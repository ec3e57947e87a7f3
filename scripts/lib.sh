# shellcheck shell=bash
# What the scripts in this folder share. They source it from the root of the checkout.

# Debian and Ubuntu packages, beyond Rust itself.
# shellcheck disable=SC2034 # each script uses some of these
{
    BUILD_PACKAGES=(binutils gcc libc6-dev)
    LAB_PACKAGES=(apt-utils debootstrap iproute2 systemd-container)
    TEST_PACKAGES=(chromium curl git libfaketime python3 hiera-eyaml openssl pgbouncer postgresql)
}

# The oldest C library that the packages run with, which is that of RHEL 8.
# shellcheck disable=SC2034 # as above
OLDEST_GLIBC=2.28

die() {
    echo "error: $*" >&2
    exit 1
}

# install_packages PACKAGE...: install those that are missing, with sudo if this is not root.
install_packages() {
    local missing as_root=()
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}" >&2
    ((EUID == 0)) || as_root=(sudo)
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    # One broken apt source on the machine need not stop an install from the others.
    "${apt[@]}" update || :
    "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >/dev/null </dev/null ||
        die "cannot install ${missing[*]}"
}

# Prints those of the packages that are not installed. It prints nothing on a system without dpkg.
missing_packages() {
    local package
    command -v dpkg-query >/dev/null || return 0
    for package; do
        [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            echo "$package"
    done
}

# Whether the script runs through sudo, in a checkout of the user who typed it.
under_sudo() {
    ((EUID == 0)) && [[ ${SUDO_USER:-root} != root && $(stat --format=%U .) == "$SUDO_USER" ]]
}

# Runs a command as the checkout's owner, who has the Rust toolchain and is to own target/.
as_owner() {
    # shellcheck disable=SC2016 # for the inner shell
    local with_cargo=(sh -c 'PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin exec "$@"' sh)
    if under_sudo; then
        sudo --user="$SUDO_USER" --set-home -- "${with_cargo[@]}" "$@"
    else
        "${with_cargo[@]}" "$@"
    fi
}

need_rust() {
    as_owner cargo --version >/dev/null 2>&1 ||
        die "cargo is not on the PATH: install Rust $(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml) or later with rustup"
}

target_dir() {
    as_owner cargo metadata --no-deps --format-version 1 | sed 's/.*"target_directory":"\([^"]*\)".*/\1/'
}

# conda_prefix CACHE PIN...: print the directory that has these packages of conda-forge. The first
# call installs them, into the folder CACHE of the user's cache. Status 3 means that there is no
# micromamba to install them with.
conda_prefix() (
    cache=${XDG_CACHE_HOME:-$HOME/.cache}/$1
    shift
    prefix=$cache/$(sha256sum <<<"$*" | cut -c-12)
    mkdir -p "$cache" && exec 9>"$cache/lock" && flock 9 || exit 1

    # Only a finished install has the stamp, so one that was cut short is made again.
    if [[ ! -e $prefix/installed ]]; then
        command -v micromamba >/dev/null || exit 3
        echo "Installing $* in $prefix" >&2
        rm -rf "$prefix"
        micromamba create --yes --quiet --root-prefix "$cache/micromamba" --prefix "$prefix" \
            --override-channels --channel conda-forge "$@" >&2 </dev/null || exit 1
        # The installed files are hard links or copies, so the downloads can go.
        rm -rf "$cache/micromamba"
        touch "$prefix/installed"
    fi
    echo "$prefix"
)
