classes: [k8s_etcd]
k8s_etcd::extra_names: [etcd.example.com]
k8s_etcd:
  config:
    common: { peer-cert-file: /etc/etcd/peer.crt, peer-key-file: /etc/etcd/peer.key }
    peers:
      k8s-cp1: { ip_address: 192.168.100.8 }
      k8s-cp2: { ip_address: 192.168.100.9 }
resources:
  k8s_etcd::api_server_client:
    /etc/kubernetes/pki: {}

test:
  node: k8s-cp2.example.com
  has:
    Certificate[/etc/etcd/k8s-api.crt]:
      key: /etc/etcd/k8s-api.key
      names: [k8s-cp2, 192.168.100.9, localhost, 127.0.0.1, etcd.example.com]
      usage: [server, client]
    Certificate[/etc/etcd/peer.crt]: { key: /etc/etcd/peer.key, ca_file: [/etc/etcd/own_ca.crt] }
    Certificate[/etc/kubernetes/pki/apiserver-etcd-client.crt]: { ca: etcd, usage: [client] }
  lacks: File[/etc/etcd/k8s-api.key]
