kind: define
summary: What an `ingress::rule` exports. Declare that, and not this.

params:
  application: { type: "String[1]", doc: The rule's title. }
  host: { type: Ingress::HostName, doc: As in the rule. }
  path: { type: Ingress::UrlPath, doc: As in the rule. }
  path_type: { type: Ingress::PathType, doc: As in the rule. }
  service: { type: Ingress::Label, doc: As in the rule. }
  port: { type: Port, doc: As in the rule. }
