provision::groups:
  web: { count: 2, cpu: 2, memory: 4Gi, distribution: debian-12, role: web }
provision::server: cm.example.com
provision::credentials: { db: /etc/cm/provision/db.yaml }
provision::retire: [web2]

test:
  error:
    - "web2 is a machine of the group web: take it out of provision::retire"
    - Give provision::credentials a file for the role web
