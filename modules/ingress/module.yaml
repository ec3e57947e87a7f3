name: ingress
version: 1.0.0
summary: One Kubernetes Ingress, made of the rules that applications on any node declare.
