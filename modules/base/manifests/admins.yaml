summary: The people who log in, each with exactly the keys and groups that the data gives.

types:
  Account: Pattern[/^[a-z_][a-z0-9_.-]{0,31}$/]
  PublicKey: 'Pattern[/^([^\n]+ )?(ssh|ecdsa|sk)-[a-z0-9@.-]+ AAAA[A-Za-z0-9+\/]+=*( [^\n]*)?$/]'
  Admin: >-
    Struct[{
      Optional[ensure] => Enum[present, absent],
      Optional[keys] => Array[PublicKey],
      Optional[sudo] => Boolean,
      Optional[groups] => Array[Account],
      Optional[uid] => Integer[1],
      Optional[comment] => String,
      Optional[home] => Path,
      Optional[shell] => Path,
      Optional[password] => Sensitive[String[1]],
    }]

params:
  users:
    type: Hash[Account, Admin]
    merge: deep
    default: {}
    doc: The users, by login name. `keys` are whole lines of authorized_keys, and `sudo` defaults to true.
  group:
    type: Account
    default: admins
    doc: The group whose members may run anything with sudo.
  sudo_password:
    type: Boolean
    default: false
    doc: Whether sudo asks for a password. If so, each user with `sudo` needs a password hash.

resources:
  - when: users
    resources:
      - group: "{{ group }}"
        system: true

      - base::sudo_rule: admins
        users: "%{{ group }}"
        run_as: ALL
        commands: [ALL]
        password: "{{ sudo_password }}"

  - for: name, user in users
    let:
      home: "{{ user.home | default('/home/' ~ name) }}"
      has_sudo: "{{ user.sudo | default(true) }}"
    when: user.ensure | default('present') == 'present'
    resources:
      - assert: not (sudo_password and has_sudo) or user.password is defined
        message: "{{ name }} has no `password`, and so could not use sudo."

      - user: "{{ name }}"
        attributes: "{{ user | pick('uid', 'comment', 'password') }}"
        shell: "{{ user.shell | default('/bin/bash') }}"
        home: "{{ home }}"
        managehome: true
        groups: "{{ user.groups | default([]) + ([group] if has_sudo else []) }}"
        membership: inclusive

      - file: "{{ home }}/.ssh"
        ensure: directory
        owner: "{{ name }}"
        mode: "0700"

      # cm manages the whole file, so that a key that leaves the data stops working.
      - file: "{{ home }}/.ssh/authorized_keys"
        content: |
          # Managed by cm.
          {% for key in user.keys | default([]) %}
          {{ key }}
          {% endfor %}
        owner: "{{ name }}"
        mode: "0600"
    else:
      # The keys are removed first, as a user who is logged in cannot be removed.
      - file: "{{ home }}/.ssh/authorized_keys"
        ensure: absent

      - user: "{{ name }}"
        ensure: absent
