summary: >-
  Installs sudo, and keeps all `base::sudo_rule`s in one file, which visudo must accept before it is put in place. A
  rule that is no longer declared is gone with the next run.

params:
  rules:
    type: Hash[String, Hash]
    merge: deep
    default: {}
    doc: Instances of `base::sudo_rule`, by title.

let:
  file: /etc/sudoers.d/base

resources:
  - package: sudo

  - concat: "{{ file }}"
    owner: root
    group: root
    mode: "0440"
    validate_cmd: [visudo, --check, --file, "%"]
    require: Package[sudo]

  - fragment: base::sudo
    target: "{{ file }}"
    order: 0
    content: "# Managed by cm.\n"

  - base::sudo_rule: "{{ name }}"
    for: name, rule in rules
    attributes: "{{ rule }}"
