influxdb::kubeconfig: /etc/kubernetes/admin.conf
influxdb::namespace: default
