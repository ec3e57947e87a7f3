nginx::workers: 2
nginx::http:
  gzip: false
  client_max_body_size: 20m
nginx::vhosts:
  files.example.com:
    root: /srv/files
    default_server: true
    locations:
      = /health: { return: 200 well }
  backend:
    port: 8080
    directives:
      return: 200 "$host by $http_x_forwarded_proto"
  app.example.com:
    proxy: ["127.0.0.1:8080"]
    certificate: "%{facts.tls.certificate}"
    private_key: "%{facts.tls.key}"

test:
  facts:
    tls: { certificate: a certificate, key: a key }
  snapshot: true
  lab:
    packages: nginx
    prepare: |
      mkdir /srv/files && echo hello >/srv/files/index.html
      openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=app.example.com \
        -keyout /root/key.pem -out /root/cert.pem
      printf '{"tls": {"certificate": "%s", "key": "%s"}}' \
        "$(sed -z 's/\n/\\n/g' /root/cert.pem)" "$(sed -z 's/\n/\\n/g' /root/key.pem)" >/etc/cm/facts.d/case.json
    check: |
      app() { curl -sS --cacert /root/cert.pem --connect-to ::127.0.0.1: "$@"; }
      test "$(curl -sS localhost)" = hello
      test "$(curl -sS localhost/health)" = well
      test "$(app --location http://app.example.com/)" = 'app.example.com by https'
