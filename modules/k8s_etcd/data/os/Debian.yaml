k8s_etcd::package_name: etcd-server
k8s_etcd::probe_packages: [curl]
