kind: define
summary: One application's rule in the shared Ingress, declared on any node. The title names the application.

params:
  host:
    type: Ingress::HostName
    doc: The host name, in lower case. It may start with `*.`.
  path:
    type: Ingress::UrlPath
    default: /
    doc: The path. A final `/` is dropped from a prefix, to which it makes no difference.
  path_type:
    type: Ingress::PathType
    default: Prefix
    doc: Whether the paths below it match too.
  service:
    type: Ingress::Label
    default: "{{ title }}"
    doc: The Service that answers, in the Ingress's namespace.
  port:
    type: Port
    default: 80
    doc: That Service's port.

resources:
  - include: ingress::application

  - ingress::claim: "{{ title }} on {{ trusted.certname }}"
    export: true
    application: "{{ title }}"
    host: "{{ host }}"
    path: "{{ path | regex_replace('/$', '') if path != '/' and path_type == 'Prefix' else path }}"
    path_type: "{{ path_type }}"
    service: "{{ service }}"
    port: "{{ port }}"
