k8s_etcd:
  config:
    common:
      heartbeat-interval: 250
      snapshot-count: 10000
    peers:
      k8s-cp1: { ip_address: 192.168.100.8 }
      k8s-cp2: { ip_address: 192.168.100.9 }
      k8s-cp3: { ip_address: 192.168.100.10 }
k8s_tls_certs:
  entities:
    ca: { cert: the CA's certificate, key: the CA's key }
    kubernetes: { cert: the members' certificate, key: the members' key }

test:
  node: k8s-cp1.example.com
  snapshot: true
