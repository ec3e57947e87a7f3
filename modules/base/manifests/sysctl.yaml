summary: Kernel parameters, set now and at every boot.

params:
  settings:
    type: Hash[String, Variant[Integer, String]]
    merge: hash
    default: {}
    doc: By name, such as `vm.swappiness`. One that is taken out keeps its value until the next boot.

resources:
  - sysctl: base
    ensure: "{{ 'present' if settings else 'absent' }}"
    values: "{{ settings if settings }}"
