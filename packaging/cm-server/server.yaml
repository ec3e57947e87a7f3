# Settings of cm-server, shown with their defaults. A flag beats this file. After a change:
# systemctl restart cm-server

# The control repo. The user cm-server must be able to read it; /home and /root are closed to it.
repo: /srv/cm

# The names and addresses by which agents reach this server, besides the host's own name.
#names: [cm.example.com]

#listen: 0.0.0.0:8140
#state_dir: /var/lib/cm-server
#database: sqlite:/var/lib/cm-server/cm.db
#stale_after: 2h
#keep_reports: 30d
#certificate_lifetime: 365d

#log_format: text
#log_level: info
#shutdown_delay: 0s
#shutdown_timeout: 30s

# Off unless given: metrics over plain HTTP, and a call when a node starts failing or a rollout halts.
#metrics_listen: 127.0.0.1:9140
#alert_webhook:
#  url: https://chat.example.com/hooks/cm

# What an environment may read outside its repo.
#environments:
#  production:
#    data_dirs: [/srv/inventory]
#    eyaml_keys: [/etc/cm/eyaml/private_key.pkcs7.pem]
