haproxy::frontends:
  www: { bind: ":8000", backend: app }
haproxy::backends:
  app: { from_class: haproxy, at_least: 2, directives: { balance: roundrobin, option: [httpchk GET /] } }

classes: [haproxy]
resources:
  haproxy::member:
    spare: { backend: app, address: "::1", port: 8081, backup: true }

test:
  others:
    web1:
      classes: [haproxy]
      exports:
        haproxy::member:
          "web1\n    server": { backend: app, address: 127.0.0.1, port: 8080, weight: 10 }
          elsewhere: { backend: other, address: 127.0.0.1, port: 1 }
    stranger:
      exports:
        haproxy::member:
          intruder: { backend: app, address: 127.0.0.1, port: 2 }
