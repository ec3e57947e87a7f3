summary: Marks a node whose rules the Ingress takes. `ingress::rule` includes it.
