# shellcheck shell=sh

installed() {
    systemd daemon-reload
}

# An upgrade does not restart the daemon, which may be the one that is installing this package. It
# switches to the new program by itself, between two runs.
upgraded() {
    systemd daemon-reload
}

# A removal does not wait for the daemon to stop, for the same reason.
removing() {
    systemd disable --now --no-block cm-agent.service
}
