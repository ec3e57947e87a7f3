# The example on each type's page, below a comment with its name. A test compiles them all.

# archive
- archive: /var/cache/app-1.4.tar.gz
  source: https://example.com/app-1.4.tar.gz
  checksum: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08
  extract_path: /opt
  creates: /opt/app-1.4

# certificate
- certificate: /etc/app/tls.crt
  key: /etc/app/tls.key
  ca: internal
  ca_file: /etc/app/ca.crt
  names: ["{{ trusted.certname }}", 127.0.0.1]
  usage: [server, client]

# concat
- concat: /etc/nftables.conf
  mode: "0640"
  ensure_newline: true
  validate_cmd: nft --check --file %
- fragment: filter table
  target: /etc/nftables.conf
  content: table inet filter {}

# cron
- cron: backup
  command: /usr/local/bin/backup
  hour: 3
  minute: "{{ node_random(60, 'backup') }}"

# exec
- exec: make the database
  command: [createdb, app]
  user: postgres
  unless: psql -lqt | grep -qw app

# file
- file: /etc/app
  ensure: directory
- file: /etc/app/app.conf
  template: app.conf.j2
  owner: root
  mode: "0640"

# file_line
- file_line: no root login
  path: /etc/ssh/sshd_config
  match: ^#?PermitRootLogin
  line: PermitRootLogin no

# fragment
- concat: /etc/hosts.allow
- fragment: ssh
  target: /etc/hosts.allow
  order: 20
  content: "sshd: 192.0.2.0/24\n"

# git
- git: /srv/app
  source: https://example.com/app.git
  revision: v1.4.0
  owner: app

# group
- group: deploy
  gid: 2000

# host
- host: db.example.com
  ip: 192.0.2.10
  host_aliases: [db]

# kubernetes_object
- kubernetes_object: shop settings
  kubeconfig: /etc/kubernetes/admin.conf
  object:
    apiVersion: v1
    kind: ConfigMap
    metadata: { name: settings, namespace: shop }
    data: { currency: EUR }

# mount
- mount: /srv/data
  ensure: mounted
  device: LABEL=data
  fstype: ext4
  options: [noatime, nodev]

# notice
- notice: This node runs in {{ environment }}.

# package
- package: [curl, git]
- package: nginx
  ensure: 1.22.1-9
  mark: hold

# repository
- repository: app
  location: https://example.com/apt
  components: [stable]
  key: "{{ file('app.asc') }}"

# service
- service: nginx
  ensure: running
  enable: true

# ssh_authorized_key
- ssh_authorized_key: deploy from CI
  user: deploy
  type: ssh-ed25519
  key: AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA
  options: [restrict]

# sysctl
- sysctl: vm.swappiness
  value: 10

# timer
- timer: backup
  command: [/usr/local/bin/backup, --quiet]
  interval: "*-*-* 03:00"
  splay: 30m

# unit
- unit: nginx.service.d/limits.conf
  content: |
    [Service]
    LimitNOFILE=65536

# user
- user: app
  system: true
  home: /var/lib/app
  managehome: true
  shell: /usr/sbin/nologin
