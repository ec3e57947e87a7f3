cm_agent::schedule: manual
cm_agent::package: false
cm_agent::program: /usr/local/bin/cm-agent
cm_agent::settings:
  server: [cm1.example.com, cm2.example.com]
  push: false
  repair_drift: true

test:
  contains:
    File[/etc/cm/agent.yaml]: ["- cm2.example.com", "push: false", "repair_drift: true"]
  lab:
    check: cm-agent check
