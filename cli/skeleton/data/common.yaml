__name__::config_file: /etc/__name__-example.conf
