certificate_authorities:
  app:
    - { match: '^web1$', names: [web1], usage: [server, client] }
