#!/usr/bin/env bash
# packages.sh LAYER IMAGE PACKAGE...: make LAYER, an overlay for IMAGE whose only apt source is
# /srv/apt, with the packages and whatever the image lacks to install them.
# Runs in mount and PID namespaces of its own.
set -euo pipefail
umask 022
layer=$1 image=$2
shift 2
repository=$layer/srv/apt scratch=$layer.scratch
rm -rf "$scratch"
mkdir -p "$repository/partial" "$scratch"/{lists/partial,cache,work,root}

# The host's apt knows the way to the mirror; the image says what is installed and whom to trust.
cat >"$scratch/apt.conf" <<CONF
Dir "$image";
Dir::State::lists "$scratch/lists";
Dir::Cache "$scratch/cache";
Dir::Cache::archives "$repository";
Debug::NoLocking "true";
APT::Sandbox::User "root";
CONF
apt-config dump Acquire::http Acquire::https Acquire::Check-Date Acquire::Check-Valid-Until \
    --no-empty >>"$scratch/apt.conf"
if (($#)); then
    APT_CONFIG=$scratch/apt.conf apt-get -q -o Acquire::Languages=none --error-on=any update
    download() {
        APT_CONFIG=$scratch/apt.conf apt-get -qy --download-only --no-install-recommends install "$@"
    }
    # Packages that conflict may be meant for different nodes.
    download "$@" || for package; do download "$package"; done
fi
rmdir "$repository/partial"

cd "$repository"
apt-ftparchive packages . >Packages
apt-ftparchive release . >"$scratch/Release"
mv "$scratch/Release" .

mount -t overlay overlay -o "lowerdir=$image,upperdir=$layer,workdir=$scratch/work" "$scratch/root"
echo 'deb [trusted=yes] file:/srv/apt ./' >"$scratch/root/etc/apt/sources.list"
chroot "$scratch/root" apt-get -q --error-on=any update
umount "$scratch/root"
rm -rf "$scratch"
