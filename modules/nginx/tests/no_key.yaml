nginx::vhosts:
  www.example.com: { root: /srv/www, certificate: a certificate }

test:
  error: www.example.com needs both `certificate` and `private_key`
