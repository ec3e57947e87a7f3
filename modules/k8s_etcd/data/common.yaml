k8s_etcd::package_name: etcd
k8s_etcd::ca: etcd

k8s_etcd::defaults:
  binarypath: /usr/bin/etcd
  cert-file: /etc/etcd/k8s-api.crt
  key-file: /etc/etcd/k8s-api.key
  peer-cert-file: /etc/etcd/k8s-api.crt
  peer-key-file: /etc/etcd/k8s-api.key
  trusted-ca-file: /etc/etcd/own_ca.crt
  peer-trusted-ca-file: /etc/etcd/own_ca.crt
  heartbeat-interval: 100
  election-timeout: 1000
  initial-cluster-state: new
  initial-cluster-token: etcd-cluster
  data-dir: /var/lib/etcd
  listenport: 2380
  clientport: 2379

k8s_etcd::shared_directories:
  - /
  - /etc
  - /etc/pki
  - /etc/pki/tls/certs
  - /etc/pki/tls/private
  - /etc/ssl
  - /etc/ssl/certs
  - /etc/ssl/private
  - /opt
  - /run
  - /srv
  - /tmp
  - /var
  - /var/lib
