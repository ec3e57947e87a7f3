nginx::user: www-data
nginx::modules: /etc/nginx/modules-enabled/*.conf
