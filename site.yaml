# Roles go by certificate name, so no node can claim one.
nodes:
  - match: '^k8s-cp\d+(\.|$)'
    variables: { role: etcd }
