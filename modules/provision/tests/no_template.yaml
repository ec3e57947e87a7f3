provision::groups: {}
provision::server: cm.example.com
provision::credentials: {}

test:
  error: templates/provision/main.tf.j2
