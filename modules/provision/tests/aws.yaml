provision::groups:
  web: { count: 1, cpu: 2, memory: 3Gi, distribution: debian-12, role: web }
  db: { count: 1, cpu: 4, memory: 24Gi, distribution: debian-12, role: db }
provision::domain: example.com
provision::server: cm.example.com
provision::credentials: { web: /etc/cm/provision/web.yaml, db: /etc/cm/provision/db.yaml }
provision::main: aws.tf.j2
provision::settings:
  region: eu-west-1
  subnet: subnet-0123
  security_groups: [sg-0123]
  key_name: provision
  private_key_file: /etc/cm/provision/id_ed25519
  package: /srv/cm-agent.deb
  images: { debian-12: ami-0123 }
provision::state_key: machines.tfstate
state_bucket::name: example-state
state_bucket::region: eu-west-1
state_bucket::endpoint: https://s3.example.com
state_bucket::access_key: provision
state_bucket::secret_key: not-a-real-key
