kind: define
summary: One virtual host. It includes the class `nginx`.

types:
  Name: Pattern[/^[\w*.-]+$/]
  Backend: Pattern[/^(unix:\/[\w.\/-]+|([\w.-]+|\[[0-9a-f:]+\]):\d+)$/]

params:
  names:
    type: Array[Name, 1]
    default: ["{{ title }}"]
    doc: The host names that it answers to.
  port:
    type: Port
    default: "{{ 443 if certificate else 80 }}"
    doc: The port to listen on.
  default_server:
    type: Boolean
    default: false
    doc: Whether it also answers the names that no other virtual host on its port has.
  root:
    type: Optional[Path]
    doc: A directory to serve. It is not managed.
  proxy:
    type: Array[Backend]
    default: []
    doc: The servers to pass requests to, each as `host:port` or `unix:/path`.
  certificate:
    type: Optional[String[1]]
    doc: The certificate and its chain, as PEM. It turns TLS on.
  private_key:
    type: Optional[Sensitive[String[1]]]
    doc: That certificate's key, as PEM.
  redirect_from:
    type: Optional[Port]
    default: "{{ 80 if certificate and port == 443 }}"
    doc: With TLS, a port whose plain HTTP requests are redirected to HTTPS.
  directives:
    type: Directives
    default: {}
    doc: More directives of the `server` block.
  locations:
    type: Hash[String[1], Directives]
    default: {}
    doc: "`location` blocks, by what they match. Those of `/` are added to the proxy's."

let:
  nginx: "{{ params('nginx') }}"
  tls_files: "{{ nginx.tls_directory }}/{{ title }}"

resources:
  - include: nginx

  - assert: title is matching('^[\\w][\\w.-]*$')
    message: A virtual host's title is made of letters, digits and `_.-`. Give wildcards in `names`.

  - assert: root or proxy or locations or directives
    message: "{{ title }} serves nothing: give it `root`, `proxy` or `locations`."

  - assert: (certificate is none) == (private_key is none)
    message: "{{ title }} needs both `certificate` and `private_key`, or neither."

  - when: certificate and private_key
    before: { concat: "{{ nginx.config }}" }
    reload: Service[nginx]
    resources:
      - file: "{{ tls_files }}.crt"
        content: "{{ certificate }}"
        mode: "0600"

      - file: "{{ tls_files }}.key"
        content: "{{ private_key }}"
        mode: "0600"

  - fragment: nginx::vhost {{ title }}
    target: "{{ nginx.config }}"
    order: 50
    template: vhost.conf.j2
