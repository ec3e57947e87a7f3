haproxy::global:
  log: /dev/log local0
  user: haproxy
  group: haproxy

haproxy::defaults:
  log: global
  mode: http
  timeout connect: 5s
  timeout client: 50s
  timeout server: 50s
