classes:
  - k8s_etcd
  - motd

motd::message: A member of the etcd cluster. Take down one member at a time.
