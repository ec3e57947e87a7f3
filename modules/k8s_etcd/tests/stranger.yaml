k8s_etcd:
  config:
    peers:
      k8s-cp1: { ip_address: 192.168.100.8 }
k8s_tls_certs:
  entities:
    ca: { cert: the CA's certificate }

test:
  node: web1
  error: [web1 is not in k8s_etcd.config.peers, k8s_tls_certs.entities needs ca.cert]
