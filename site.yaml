# Roles go by certificate name, so no node can claim one. Match the whole name, with your domain if it has one.
nodes:
  - match: '^k8s-cp\d+$'
    variables: { role: etcd }

# What each of the server's CAs may sign, and for whom, whatever a catalog asks for.
certificate_authorities:
  etcd:
    - match: '^k8s-cp\d+$'
      names: ["%{trusted.hostname}", localhost, 127.0.0.1, 192.168.100.0/24, kube-apiserver-etcd-client]
      usage: [server, client]
