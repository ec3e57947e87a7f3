# The throwaway hosts of `cm lab up`. Their addresses exist only inside the lab.
nodes:
  k8s-cp1: { address: 192.168.100.8 }
  k8s-cp2: { address: 192.168.100.9 }
  k8s-cp3: { address: 192.168.100.10 }

# The nodes cannot reach a mirror, so their apt offers just these and what they depend on.
packages: [etcd-server, etcd-client]
