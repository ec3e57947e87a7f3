# An agent in noop mode could never turn that setting off again.
cm_agent::settings:
  noop: true

test:
  error: may not have the key `noop`
