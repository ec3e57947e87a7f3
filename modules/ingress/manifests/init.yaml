summary: Owns the one Ingress, with its address and TLS, and fills it with the applications' rules.

types:
  Label: Pattern[/\A[a-z0-9]([-a-z0-9]*[a-z0-9])?\z/]
  HostName: Pattern[/\A(\*\.)?([a-z0-9]([-a-z0-9]*[a-z0-9])?\.)*[a-z]([-a-z0-9]*[a-z0-9])?\z/]
  UrlPath: Pattern[/\A(\/|(\/\.?[-_~a-zA-Z0-9][-_~.a-zA-Z0-9]*)+\/?)\z/]
  PathType: Enum[Prefix, Exact]

params:
  name:
    type: Label
    default: shared
    doc: The Ingress's name.
  namespace:
    type: Label
    default: default
    doc: Its namespace, in which the applications' Services must be too.
  kubeconfig:
    type: Path
    default: /etc/kubernetes/admin.conf
    doc: The kubeconfig on this node.
  class_name:
    type: Optional[String[1]]
    doc: Its `ingressClassName`, which picks the controller.
  address:
    type: Optional[String[1]]
    doc: The Ingress's public address. An Ingress has no field for one, so it is written as the value of `address_annotation`.
  address_annotation:
    type: String[1]
    default: external-dns.alpha.kubernetes.io/target
    doc: The annotation from which your controller or DNS takes the address.
  annotations:
    type: Hash[String, String]
    default: {}
    merge: hash
    doc: Further annotations.
  tls_secret:
    type: Optional[String[1]]
    doc: The Secret with the certificate for all the rules' hosts. Without it there is no TLS.
  tls_certificate:
    type: Optional[String[1]]
    doc: A certificate in PEM, to make that Secret from.
  tls_key:
    type: Optional[Sensitive[String[1]]]
    doc: That certificate's key.
  from_class:
    type: String[1]
    default: ingress::application
    doc: Only rules from nodes that have this class are used. Every node with a rule has the default class.
  at_least:
    type: Integer[0]
    default: 0
    doc: The least number of rules. With fewer the compile fails, and the Ingress stays as it is.

let:
  claims:
    for: it in collect('ingress::claim', from_class=from_class, at_least=at_least)
    yield: >-
      {{ it | merge({'place': it.host ~ it.path, 'summary': it.application ~ ' (' ~ it.path_type ~ ' to ' ~ it.service ~ ':' ~ it.port ~ ')'}) }}
  hosts: "{{ claims | map(attribute='host') | unique | sort | list }}"
  rules:
    for: host in hosts
    yield:
      host: "{{ host }}"
      http:
        paths:
          # Reversed, a path comes before its prefixes, which suits controllers that take the first match.
          for: path, same in claims | selectattr('host', 'eq', host) | groupby('path', case_sensitive=true) | reverse
          yield:
            path: "{{ path }}"
            pathType: "{{ same[0].path_type }}"
            backend: { service: { name: "{{ same[0].service }}", port: { number: "{{ same[0].port }}" } } }
  # Nodes that run one application declare the same rule, which is no conflict.
  conflicts:
    for: place, same in claims | groupby('place', case_sensitive=true)
    when: same | map(attribute='summary') | unique(case_sensitive=true) | list | length > 1
    yield: >-
      {{ place }} is claimed by
      {%- for it in same %}{{ ' and by' if not loop.first }} {{ it.summary }} on {{ it.node }}{% endfor %}

resources:
  - assert: not conflicts
    message: "{{ conflicts | join('; ') }}. Change one, or retire a node that is gone."

  - assert: (tls_certificate is none) == (tls_key is none) and (tls_secret or tls_certificate is none)
    message: ingress::tls_certificate and ingress::tls_key go together, and need ingress::tls_secret for a name.

  - kubernetes_object: Secret/{{ tls_secret }}
    when: tls_secret and tls_certificate
    kubeconfig: "{{ kubeconfig }}"
    before: Kubernetes_object[Ingress/{{ name }}]
    object:
      apiVersion: v1
      kind: Secret
      type: kubernetes.io/tls
      metadata: { name: "{{ tls_secret }}", namespace: "{{ namespace }}" }
      stringData: { tls.crt: "{{ tls_certificate }}", tls.key: "{{ tls_key }}" }

  - kubernetes_object: Ingress/{{ name }}
    kubeconfig: "{{ kubeconfig }}"
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata:
        name: "{{ name }}"
        namespace: "{{ namespace }}"
        annotations: "{{ annotations | merge({address_annotation: address} if address else {}) }}"
      spec:
        ingressClassName: "{{ class_name }}"
        tls: "{{ [{'secretName': tls_secret, 'hosts': hosts or none}] if tls_secret }}"
        # Kubernetes wants a rule, and deleting the Ingress could lose its address. An empty rule routes nothing.
        rules: "{{ rules or [{}] }}"
