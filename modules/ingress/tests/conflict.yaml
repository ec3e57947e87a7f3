classes: [ingress]
resources:
  ingress::rule:
    shop: { host: shop.example.com, path: /api }
    orders: { host: shop.example.com, path: /api/ }

test:
  error: [shop.example.com/api is claimed by orders, and by shop (Prefix to shop:80) on test.example.com]
