summary: >-
  Installs and runs HAProxy. Its one configuration file is made of every `haproxy::frontend` and `haproxy::backend` of this
  node, and of the members that they collect. `haproxy -c` must accept it, and a change is a reload.

types:
  Name: Pattern[/\A[\w.:-]+\z/]
  Line: Pattern[/\A[^\n\r]*\z/]
  Directives: Hash[Line, Optional[Variant[Line, Numeric, Boolean, Array[Line]]]]

params:
  package:
    type: String
    default: present
    doc: The version to install, or `present`.
  global:
    type: Directives
    merge: hash
    doc: Directives of the `global` section. A list repeats a directive, `true` writes it without a value, and `false` or null leaves it out.
  defaults:
    type: Directives
    merge: hash
    doc: Directives of the `defaults` section.
  frontends:
    type: Hash[String, Hash]
    merge: deep
    default: {}
    doc: Instances of `haproxy::frontend`, by title.
  backends:
    type: Hash[String, Hash]
    merge: deep
    default: {}
    doc: Instances of `haproxy::backend`, by title.

let:
  config: /etc/haproxy/haproxy.cfg

resources:
  - haproxy::frontend: "{{ name }}"
    for: name, frontend in frontends
    attributes: "{{ frontend }}"

  - haproxy::backend: "{{ name }}"
    for: name, backend in backends
    attributes: "{{ backend }}"

  - package: haproxy
    ensure: "{{ package }}"
    notify: Service[haproxy]

  - assert: collect('haproxy::frontend')
    message: HAProxy does not start without a frontend. Give one in `haproxy::frontends`.

  - file: "{{ config }}"
    template: haproxy.cfg.j2
    mode: "0640"
    validate_cmd: [haproxy, -c, -q, -f, "%"]
    require: Package[haproxy]
    reload: Service[haproxy]

  - service: haproxy
    ensure: running
    enable: true
