nginx::user: nginx
nginx::modules: /usr/share/nginx/modules/*.conf
nginx::http:
  access_log: /var/log/nginx/access.log
  gzip: true
  sendfile: true
  server_tokens: false
  ssl_protocols: TLSv1.2 TLSv1.3
  ssl_session_cache: shared:tls:10m
  types_hash_max_size: 4096
