cm_agent::interval: 15m
cm_agent::package: 1.2.0-1
cm_agent::settings:
  prune: true

test:
  snapshot: true
