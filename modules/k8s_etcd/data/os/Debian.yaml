k8s_etcd::package_name: etcd-server
