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
    doc: One certificate for all members, for server and client use. Without it, each gets its own from `ca`.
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
  package_name:
    type: String
    doc: The package that has etcd.
  defaults:
    type: Settings
    merge: hash
    doc: What `common` is merged over.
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

resources:
  - assert: name in peers
    message: >-
      {{ name }} is not in k8s_etcd.config.peers, which has {{ peers | keys | join(', ') }}.

  - assert: has_certificates
    message: >-
      k8s_tls_certs.entities needs ca.cert, kubernetes.cert and kubernetes.key.
      With none of them, each member gets its own certificate from the server.

  - assert: is_supplied or (keys[0] == keys[1]) == (certificates[0] == certificates[1])
    message: Each certificate has its own key, so cert-file and peer-cert-file differ if, and only if, their key files do.

  - when: name in peers and has_certificates
    resources:
      # Before the package, whose own unit would found a cluster of one if it ever started.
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

      - service: etcd
        ensure: "{{ 'running' if enable else 'stopped' }}"
        enable: "{{ enable }}"
