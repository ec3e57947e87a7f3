provision::groups:
  web: { count: 2, cpu: 2, memory: 4Gi, distribution: debian-12, role: web, zone: north }
  db: { count: 0, cpu: 4, memory: 512Mi, distribution: debian-12, role: db }
provision::server: server
provision::credentials: { web: /etc/cm/provision/web.yaml }
provision::main: lab.tf.j2
provision::settings: { repo: /srv/site }
provision::retire: [db1]
