kind: define
summary: Addresses to listen on, and where their connections go. It includes the class `haproxy`.

params:
  bind:
    type: Variant[Line, Array[Line, 1]]
    doc: What follows `bind`, such as `:80`.
  backend:
    type: Optional[Name]
    doc: The backend for traffic that no rule sends elsewhere.
  directives:
    type: Directives
    default: {}
    doc: More directives of the section, such as `use_backend`.

resources:
  - include: haproxy

  - assert: title is matching('^[\\w.:-]+$')
    message: A frontend's title is made of letters, digits and `_.:-`.
