# Without data, the module only installs sudo.
test:
  snapshot: true
