influxdb::storage_class: rook-ceph-block
resources:
  influxdb::instance:
    production: { ip: 10.0.100.100, image: "influxdb:2.4", storage: 256Gi }
    trial: { context: staging, stack: metrics, port: 9000, ip: 10.0.100.101, image: "influxdb:2.5", storage: 8Gi }

test:
  snapshot: true
