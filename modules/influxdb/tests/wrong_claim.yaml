influxdb::storage_class: rook-ceph-block
resources:
  influxdb::instance:
    production: { ensure: absent, delete_claim: influxdb-staging, ip: 10.0.100.100, image: "influxdb:2.4", storage: 8Gi }

test:
  error: must be its claim's own name, influxdb-production
