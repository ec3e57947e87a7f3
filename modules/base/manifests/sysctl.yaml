summary: Kernel parameters, set now and at every boot.

params:
  settings:
    type: Hash[String, Variant[Integer, String]]
    merge: hash
    default: {}
    doc: The values by parameter name, such as `vm.swappiness`. A parameter that is taken out keeps its value until the next boot.

resources:
  - sysctl: base
    ensure: "{{ 'present' if settings else 'absent' }}"
    values: "{{ settings if settings }}"
