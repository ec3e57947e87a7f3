# Settings of cm-agent, shown with their defaults. A flag beats this file, and the daemon reads
# it again before each run. `cm-agent check` tells whether it is valid.

# The server that the node enrolled with, unless one is given here.
#server: https://cm.example.com:8140

# For a host that is to enrol by itself when the service starts. Make this file 0600 first.
#token: cm1.…
#certname: the host's fully qualified name

#state_dir: /var/lib/cm
#environment: production
#noop: false
#prune: false
#report_diffs: false

# The daemon runs every `interval`. After a start it first waits for a random part of `splay`.
#interval: 30m
#splay: 30m

# Whether the daemon keeps a connection open for `cm run`, and repairs drift as it happens.
#push: true
#repair_drift: false

# When the last catalog is applied for want of a fresh one: never, server_away or any_failure.
# The default is server_away for the daemon, and never for a single run.
#cached_catalog: server_away

#request_timeout: 2m
#run_timeout: 2h
