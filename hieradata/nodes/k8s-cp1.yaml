motd::message: The first member of the etcd cluster. Take down one member at a time.
