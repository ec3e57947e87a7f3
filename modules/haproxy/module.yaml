name: haproxy
version: 1.0.0
summary: The HAProxy load balancer, with backends that other nodes and modules contribute.
