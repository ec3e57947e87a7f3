name: influxdb
version: 1.0.0
summary: Any number of InfluxDB 2 servers on Kubernetes, each with its own address and volume.
