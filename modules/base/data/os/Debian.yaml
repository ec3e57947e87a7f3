base::time::config_file: /etc/chrony/chrony.conf
base::time::service_name: chrony
