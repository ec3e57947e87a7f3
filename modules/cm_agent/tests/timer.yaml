cm_agent::schedule: timer
cm_agent::package: false
cm_agent::program: /usr/local/bin/cm-agent

test:
  has:
    Service[cm-agent]: { ensure: stopped, enable: false }
    Service[cm-agent-run.timer]: { ensure: running, before: "Service[cm-agent]" }
  lacks: Package[cm-agent]
  lab:
    check: |
      systemctl is-active cm-agent-run.timer
      cm-agent check
