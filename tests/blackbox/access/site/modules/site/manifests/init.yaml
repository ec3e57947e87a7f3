# Compiled and never applied. It gives each listing something to list.
resources:
  - notice: hello
  - { file: /srv/blob, source: blob, require: "Notice[hello]" }
  - { site::entry: first, export: true }
  - { certificate: /srv/app.crt, key: /srv/app.key, ca: app, names: [web1] }
  - service: app
    ensure: running
    health: { http: "http://localhost:8080/health" }
    rollout: { group: app, members: [web1] }
