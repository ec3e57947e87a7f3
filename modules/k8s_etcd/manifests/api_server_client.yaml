kind: define
summary: >-
  The client certificate with which a Kubernetes API server reaches etcd. The title is the directory for
  apiserver-etcd-client.crt, apiserver-etcd-client.key and etcd-ca.crt, which must be there or be declared.

params:
  ca:
    type: String[1]
    default: "{{ lookup('k8s_etcd::ca') }}"
    doc: The server's CA that the members trust.
  common_name:
    type: Host
    default: kube-apiserver-etcd-client
    doc: The name by which etcd knows the API server.
  lifetime:
    type: Optional[Variant[String[1], Integer[1]]]
    doc: How long the certificate is valid, such as `30d`.
  owner:
    type: String[1]
    default: root
    doc: The user that the API server runs as.

resources:
  - certificate: "{{ title }}/apiserver-etcd-client.crt"
    key: "{{ title }}/apiserver-etcd-client.key"
    ca: "{{ ca }}"
    ca_file: "{{ title }}/etcd-ca.crt"
    names: "{{ common_name }}"
    usage: client
    lifetime: "{{ lifetime }}"
    owner: "{{ owner }}"
