# shellcheck shell=sh

installed() {
    getent passwd cm-server >/dev/null ||
        useradd --system --user-group --home-dir /var/lib/cm-server --shell /usr/sbin/nologin cm-server
    # The directory is made now, as a restore or a second server's store.key needs it before the
    # first start.
    [ -e /var/lib/cm-server ] || install -d -o cm-server -g cm-server -m 700 /var/lib/cm-server
    systemd daemon-reload
}

upgraded() {
    installed
    systemd try-restart cm-server.service
}

# The user and /var/lib/cm-server stay: the CA cannot be made again.
removing() {
    systemd disable --now cm-server.service
}
