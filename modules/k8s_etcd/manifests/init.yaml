summary: Makes this node a member of a TLS etcd cluster.

types:
  Settings: >-
    Struct[{
      Optional[binarypath] => Path,
      Optional[cert-file] => Path,
      Optional[key-file] => Path,
      Optional[peer-cert-file] => Path,
      Optional[peer-key-file] => Path,
      Optional[trusted-ca-file] => Path,
      Optional[peer-trusted-ca-file] => Path,
      Optional[heartbeat-interval] => Integer[1],
      Optional[election-timeout] => Integer[1],
      Optional[initial-cluster-state] => Enum[new, existing],
      Optional[initial-cluster-token] => String[1],
      Optional[data-dir] => Path,
      Optional[listenport] => Integer[1, 65535],
      Optional[clientport] => Integer[1, 65535],
    }, Optional[Variant[Scalar, Array[Scalar]]]]

params:
  package:
    type: String
    key: k8s_etcd.package
    merge: deep
    default: present
    doc: The version to install, or `present`.
  enable:
    type: Boolean
    key: k8s_etcd.enable
    merge: deep
    default: true
    doc: With `false`, etcd is stopped and disabled, and its data is kept.
  common:
    type: Settings
    key: k8s_etcd.config.common
    merge: deep
    default: {}
    doc: Paths, ports and timings. Any other key is passed to etcd as `--key=value`.
  peers:
    type: Hash[Host, Struct[{ip_address => IP}, Any], 1]
    key: k8s_etcd.config.peers
    merge: deep
    doc: All the members, by host name.
  ca_certificate:
    type: Optional[String[1]]
    key: k8s_tls_certs.entities.ca.cert
    merge: deep
    doc: The CA's certificate, as PEM. The CA's key is never read.
  certificate:
    type: Optional[String[1]]
    key: k8s_tls_certs.entities.kubernetes.cert
    merge: deep
    doc: One certificate for all members, for server and client use. Without it, each member gets its own from `ca`.
  private_key:
    type: Optional[Sensitive[String[1]]]
    key: k8s_tls_certs.entities.kubernetes.key
    merge: deep
    doc: That certificate's key.
  ca:
    type: String[1]
    doc: The server's CA that signs each member's own certificate.
  certificate_lifetime:
    type: Optional[Variant[String[1], Integer[1]]]
    doc: How long a member's own certificate is valid, such as `30d`.
  extra_names:
    type: Array[Host]
    default: []
    doc: More names for each member's own certificate, such as a load balancer's.
  rollout:
    type: Hash
    merge: hash
    default: {}
    doc: Settings that are merged over the service's `rollout`, whose `group` is `etcd`. Give each cluster of an environment its own group.
  health_wait:
    type: Integer[1]
    default: 60
    doc: The seconds that a restarted member has to get healthy, before it is rolled back to its previous files.
  package_name:
    type: String
    doc: The package that has etcd.
  probe_packages:
    type: Array[String]
    default: []
    doc: What provides `curl`. The Red Hat family always has it, as `curl` or `curl-minimal`.
  defaults:
    type: Settings
    merge: hash
    doc: The default settings, over which `common` is merged.
  shared_directories:
    type: Array[Path]
    merge: unique
    doc: Directories that others use too, and that are therefore never made private.

let:
  name: "{{ trusted.hostname }}"
  settings: "{{ defaults | merge(common) }}"
  # The settings that have a place of their own in the unit.
  own_keys:
    [binarypath, cert-file, key-file, peer-cert-file, peer-key-file, trusted-ca-file, peer-trusted-ca-file,
     heartbeat-interval, election-timeout, initial-cluster-state, initial-cluster-token, data-dir, listenport, clientport]
  keys: ["{{ settings['key-file'] }}", "{{ settings['peer-key-file'] }}"]
  certificates: ["{{ settings['cert-file'] }}", "{{ settings['peer-cert-file'] }}"]
  authorities: ["{{ settings['trusted-ca-file'] }}", "{{ settings['peer-trusted-ca-file'] }}"]
  is_supplied: "{{ ca_certificate is not none or certificate is not none or private_key is not none }}"
  has_certificates: "{{ not is_supplied or none not in [ca_certificate, certificate, private_key] }}"
  addresses:
    for: member, peer in peers
    yield:
      name: "{{ member }}"
      host: "{{ '[' ~ peer.ip_address ~ ']' if ':' in peer.ip_address else peer.ip_address }}"
  members:
    for: member in addresses
    yield:
      name: "{{ member.name }}"
      peer_url: "https://{{ member.host }}:{{ settings.listenport }}"
      # A member answers this only if it is part of a quorum.
      health_url: "https://{{ member.host }}:{{ settings.clientport }}/health"
  credentials:
    [--cacert, "{{ settings['trusted-ca-file'] }}", --cert, "{{ settings['cert-file'] }}", --key, "{{ settings['key-file'] }}"]
  # curl exits with 58 or 77 if this member's certificates are unusable. It is then down already, so it may change if the others listen.
  probe_other: >-
    curl --disable -fsSg --noproxy '*' "$@" "$0" && exit;
    case $? in 58 | 77) ;; *) exit 1 ;; esac;
    curl --disable -ksg --noproxy '*' "$0"; case $? in 6 | 7 | 28) exit 1 ;; esac
  own: "{{ members | selectattr('name', 'eq', name) | first }}"
  probes:
    for: member in members
    when: member.name != name
    yield: { member: "{{ member.name }}", command: "{{ ['sh', '-c', probe_other, member.health_url] + credentials }}" }
  membership: /usr/local/sbin/etcd-membership

resources:
  - assert: name in peers
    message: >-
      {{ name }} is not in k8s_etcd.config.peers, which has {{ peers | keys | join(', ') }}.

  - assert: addresses | map(attribute='host') | unique | list | length == peers | length
    message: Two members of k8s_etcd.config.peers have the same ip_address. Give each its own.

  - assert: has_certificates
    message: >-
      k8s_tls_certs.entities needs ca.cert, kubernetes.cert and kubernetes.key.
      With none of them, each member gets its own certificate from the server.

  - assert: is_supplied or (keys[0] == keys[1]) == (certificates[0] == certificates[1])
    message: Each certificate has its own key, so cert-file and peer-cert-file differ if, and only if, their key files do.

  - when: name in peers and has_certificates
    resources:
      # The unit comes before the package, whose own unit would found a cluster of one if it ever started.
      - unit: etcd.service
        template: etcd.service.j2

      - package: "{{ package_name }}"
        ensure: "{{ package }}"
        require: Unit[etcd.service]
        notify: Service[etcd]

      - file: "{{ directory }}"
        for: directory in (keys + certificates + authorities) | map('dirname') | chain([settings['data-dir']])
        when: directory not in shared_directories
        ensure: directory
        mode: "0700"
        require: { package: "{{ package_name }}" }
        before: Service[etcd]

      - when: is_supplied
        notify: Service[etcd]
        resources:
          - file: "{{ keys }}"
            content: "{{ private_key }}"
            owner: root
            group: root
            mode: "0600"

          - file: "{{ certificates }}"
            content: "{{ certificate }}"
            owner: root
            group: root
            mode: "0644"

          - file: "{{ authorities }}"
            content: "{{ ca_certificate }}"
            owner: root
            group: root
            mode: "0644"
        else:
          - certificate: "{{ certificates[index] }}"
            for: index in [0, 1]
            key: "{{ keys[index] }}"
            ca: "{{ ca }}"
            ca_file: "{{ authorities | unique | list }}"
            names: "{{ [name, peers[name].ip_address, 'localhost', '127.0.0.1'] + extra_names }}"
            usage: [server, client]
            lifetime: "{{ certificate_lifetime }}"
            owner: root
            group: root

      - package: "{{ probe_packages }}"
        before: Service[etcd]

      - file: "{{ membership }}"
        source: etcd-membership
        mode: "0755"
        before: Service[etcd]

      - file: /etc/etcd-membership.conf
        template: membership.conf.j2
        notify: Service[etcd]

      - unit: etcd.service.d/membership.conf
        content: |
          [Service]
          ExecStartPre={{ membership }} before-start
          ExecStartPost={{ membership }} after-start
        require: ["File[{{ membership }}]", "File[/etc/etcd-membership.conf]"]

      - when: enable
        require: { package: "{{ [package_name] + probe_packages }}", unit: etcd.service.d/membership.conf }
        before: Service[etcd]
        resources:
          - exec: compare etcd's members with peers
            command: ["{{ membership }}", check-members]
            refreshonly: true
            subscribe: File[/etc/etcd-membership.conf]

          - exec: join the etcd cluster
            command: ["{{ membership }}", join]
            onlyif: test -x {{ membership }} && ! {{ membership }} is-ready
            logoutput: true

      - service: etcd
        ensure: "{{ 'running' if enable else 'stopped' }}"
        enable: "{{ enable }}"
        health:
          command: "{{ ['curl', '--disable', '-fsSg', '--noproxy', '*', own.health_url] + credentials }}"
          wait: "{{ health_wait }}"
        rollout: "{{ {'group': 'etcd', 'members': peers | keys, 'probes': probes} | merge(rollout) }}"
