# Another module would declare a virtual host like this, without naming the class.
resources:
  nginx::vhost:
    www.example.com: { root: /srv/www }

test:
  facts: { os: { family: RedHat, name: Rocky }, networking: { ip6: "2001:db8::1" } }
  has:
    File[/etc/nginx/nginx.conf]: { reload: "Service[nginx]" }
  contains:
    File[/etc/nginx/nginx.conf]: ["user nginx;", "listen [::]:80;", 'root "/srv/www";']
