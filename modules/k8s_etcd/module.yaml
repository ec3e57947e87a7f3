name: k8s_etcd
version: 1.0.0
summary: A member of a TLS etcd cluster for Kubernetes.
