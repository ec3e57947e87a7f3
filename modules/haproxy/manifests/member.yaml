kind: define
summary: >-
  One server of a backend, usually declared with `export: true` by the node that it runs on. Nothing in it can add
  a directive to the load balancer.

params:
  backend:
    type: Name
    doc: The title of its `haproxy::backend`.
  address:
    type: Variant[IP, Host]
    default: "{{ facts.networking.ip }}"
    doc: The address at which the load balancer reaches the member.
  port:
    type: Port
    doc: The port that it listens on.
  weight:
    type: Optional[Integer[0, 256]]
    doc: Its share of the connections. With 0 it gets no new ones.
  backup:
    type: Boolean
    default: false
    doc: Whether it is used only while all the others are down.
