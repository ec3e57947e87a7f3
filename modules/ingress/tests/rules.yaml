classes: [ingress]
ingress::class_name: nginx
ingress::address: 203.0.113.10
ingress::tls_secret: shared-tls
ingress::tls_certificate: a certificate
ingress::tls_key: its key
resources:
  ingress::rule:
    wiki: { host: wiki.example.com }
    shop-api: { host: shop.example.com, path: /api/, port: 8080 }
    shop: { host: shop.example.com }

test:
  snapshot: true
  # The same application on a second node.
  others:
    web2:
      classes: [ingress::application]
      exports:
        ingress::claim:
          shop on web2: { application: shop, host: shop.example.com, path: /, path_type: Prefix, service: shop, port: 80 }
