kind: define
summary: >-
  A pool of servers: each `haproxy::member` that names it, from this node or exported by a node of `from_class`. It includes
  the class `haproxy`.

params:
  from_class:
    type: Optional[String[1]]
    doc: The class of the nodes whose exported members this backend accepts.
  at_least:
    type: Integer[0]
    default: 0
    doc: The least number of members. With fewer the compile fails, and the configuration stays as it is.
  server_options:
    type: Line
    default: check
    doc: The options that follow each member's address on its `server` line.
  directives:
    type: Directives
    default: {}
    doc: More directives of the section, such as `balance`.

let:
  members: >-
    {{ collect('haproxy::member', from_class=from_class) | selectattr('backend', 'eq', title) | list }}

resources:
  - include: haproxy

  - assert: title is matching('^[\\w.:-]+$')
    message: A backend's title is made of letters, digits and `_.:-`.

  - assert: members | length >= at_least
    message: "The backend {{ title }} has {{ members | length }} members, and needs {{ at_least }}."
