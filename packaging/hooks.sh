#!/bin/sh
# The start of each package script, for .deb and .rpm alike. The package's own hooks.sh follows,
# and then the line that calls one of its functions.
set -e

# An image that is being built has no running systemd, and a service that fails to start is no
# reason to leave a package half installed.
systemd() {
    if [ -d /run/systemd/system ]; then systemctl "$@" || true; fi
}
