haproxy::frontends:
  www: { bind: ":80", backend: app }
haproxy::backends:
  app: { from_class: haproxy, at_least: 1 }

test:
  error: The backend app has 0 members, and needs 1.
