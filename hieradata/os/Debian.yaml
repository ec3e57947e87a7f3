# k8s_etcd is merged deeply, so these two values replace only those of common.yaml.
k8s_etcd:
  package: present
  config:
    common:
      binarypath: /usr/bin/etcd
