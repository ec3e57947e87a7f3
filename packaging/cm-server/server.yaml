# Settings of cm-server, shown with their defaults. A flag beats this file. After a change:
# systemctl restart cm-server

# The control repo. The user cm-server must be able to read it; /home and /root are closed to it.
repo: /srv/cm

# The names and addresses by which agents reach this server, besides the host's own name.
#names: [cm.example.com]

#listen: 0.0.0.0:8140
#state_dir: /var/lib/cm-server
#stale_after: 2h
#keep_reports: 30d
#certificate_lifetime: 365d

# What an environment may read outside its repo.
#environments:
#  production:
#    data_dirs: [/srv/inventory]
#    eyaml_keys: [/etc/cm/eyaml/private_key.pkcs7.pem]
