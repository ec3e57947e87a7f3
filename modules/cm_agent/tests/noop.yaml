# An agent that is told to change nothing could never take that back.
cm_agent::settings:
  noop: true

test:
  error: may not have the key `noop`
