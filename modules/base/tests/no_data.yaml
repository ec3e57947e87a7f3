# Without data, it only installs sudo.
test:
  snapshot: true
