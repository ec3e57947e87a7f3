# shellcheck shell=sh

installed() {
    systemd daemon-reload
}

# No restart: the daemon may be the one that is installing this. It switches to the new program
# by itself, between two runs.
upgraded() {
    systemd daemon-reload
}

# No waiting either, for the same reason.
removing() {
    systemd disable --now --no-block cm-agent.service
}
