k8s_etcd:
  enable: false
  package: "3.4.7-1.el7"
  config:
    common: { cert-file: /etc/pki/tls/certs/etcd.crt }
    peers:
      k8s-cp1: { ip_address: 192.168.100.8 }
k8s_tls_certs:
  entities:
    ca: { cert: the CA's certificate }
    kubernetes: { cert: the members' certificate, key: the members' key }

test:
  node: k8s-cp1
  facts: { os: { family: RedHat, name: CentOS } }
  has:
    Package[etcd]: { ensure: 3.4.7-1.el7 }
    Service[etcd]: { ensure: stopped, enable: false }
    File[/var/lib/etcd]: { ensure: directory }
  lacks: File[/etc/pki/tls/certs]
