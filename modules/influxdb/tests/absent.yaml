influxdb::storage_class: rook-ceph-block
resources:
  influxdb::instance:
    kept: { ensure: absent, ip: 10.0.100.100, image: "influxdb:2.4", storage: 8Gi }
    gone: { ensure: absent, delete_claim: influxdb-gone, ip: 10.0.100.101, image: "influxdb:2.4", storage: 8Gi }

test:
  has:
    Kubernetes_object[Deployment/influxdb-kept]: { ensure: absent }
    Kubernetes_object[Service/influxdb-kept]: { ensure: absent }
    Kubernetes_object[PersistentVolumeClaim/influxdb-gone]: { ensure: absent }
  lacks: Kubernetes_object[PersistentVolumeClaim/influxdb-kept]
