k8s_etcd:
  config:
    peers:
      k8s-cp1: { ip_address: 192.168.100.8 }
      k8s-cp2: { ip_address: 192.168.100.8 }

test:
  node: k8s-cp1
  error: [have the same ip_address]
