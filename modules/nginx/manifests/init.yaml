summary: >-
  Installs and runs nginx. Its whole configuration is one file, which `nginx -t` must accept before it is put in place,
  and a change is a reload.

types:
  Directives: Hash[Pattern[/^[a-z][a-z0-9_]*$/], Optional[Variant[Scalar, Array[Scalar]]]]

params:
  package:
    type: String
    default: present
    doc: The version to install, or `present`.
  workers:
    type: Variant[Enum[auto], Integer[1]]
    default: auto
    doc: The number of worker processes.
  connections:
    type: Integer[1]
    default: 1024
    doc: How many connections each worker may have.
  ipv6:
    type: Boolean
    default: "{{ facts.networking.ip6 is defined }}"
    doc: Whether virtual hosts listen on IPv6 too.
  http:
    type: Directives
    merge: hash
    doc: Directives of the `http` block. A list repeats a directive, a boolean is `on` or `off`, and null leaves it out.
  vhosts:
    type: Hash[String, Hash]
    merge: deep
    default: {}
    doc: Instances of `nginx::vhost`, by title.
  user:
    type: String
    doc: The user that the workers run as.
  modules:
    type: Path
    doc: The files that load nginx's own modules.

let:
  config: /etc/nginx/nginx.conf
  tls_directory: /etc/nginx/tls

resources:
  - package: nginx
    ensure: "{{ package }}"
    notify: Service[nginx]

  # The directory is purged, so that a key is removed with its virtual host.
  - file: "{{ tls_directory }}"
    ensure: directory
    mode: "0700"
    recurse: true
    purge: true
    require: Package[nginx]

  - concat: "{{ config }}"
    mode: "0644"
    validate_cmd: [nginx, -t, -q, -c, "%"]
    require: Package[nginx]
    reload: Service[nginx]

  - fragment: nginx start
    target: "{{ config }}"
    order: 0
    template: nginx.conf.j2

  - fragment: nginx end
    target: "{{ config }}"
    order: 99
    content: "}\n"

  - nginx::vhost: "{{ name }}"
    for: name, vhost in vhosts
    attributes: "{{ vhost }}"

  - service: nginx
    ensure: running
    enable: true
