base::time::config_file: /etc/chrony.conf
base::time::service_name: chronyd
