# An API server on the lab's etcd cluster, with every certificate from cm, and the controller that frees claims.
let:
  pki: /etc/kubernetes/pki

resources:
  - file: [/etc/kubernetes, "{{ pki }}"]
    ensure: directory

  - when: trusted.hostname == "k8s-cp1"
    notify: Service[kube-apiserver]
    resources:
      - k8s_etcd::api_server_client: "{{ pki }}"
      - certificate: "{{ pki }}/apiserver.crt"
        key: "{{ pki }}/apiserver.key"
        ca: kubernetes
        ca_file: "{{ pki }}/ca.crt"
        names: [127.0.0.1]
      - file: /etc/kubernetes/tokens.csv
        content: "token-of-the-test,robot,1\n"

  - certificate: "{{ pki }}/admin.crt"
    key: "{{ pki }}/admin.key"
    ca: kubernetes
    names: admin
    usage: client

  - file: /etc/kubernetes/admin.conf
    content: |
      apiVersion: v1
      kind: Config
      current-context: admin
      clusters:
        - { name: lab, cluster: { server: "https://127.0.0.1:6443", certificate-authority: pki/ca.crt } }
        - { name: distrusted, cluster: { server: "https://127.0.0.1:6443", certificate-authority: pki/etcd-ca.crt } }
      users:
        - { name: admin, user: { client-certificate: pki/admin.crt, client-key: pki/admin.key } }
        - { name: robot, user: { token: token-of-the-test } }
        - { name: stranger, user: { token: no-such-token } }
      contexts:
        - { name: admin, context: { cluster: lab, user: admin } }
        - { name: robot, context: { cluster: lab, user: robot, namespace: kube-public } }
        - { name: stranger, context: { cluster: lab, user: stranger } }
        - { name: distrusted, context: { cluster: distrusted, user: robot } }

  - unit: kube-apiserver.service
    content: |
      [Service]
      WorkingDirectory={{ pki }}
      ExecStart=/opt/tools/kube-apiserver --advertise-address=192.168.100.8 \
        --etcd-servers=https://192.168.100.8:2379,https://192.168.100.9:2379,https://192.168.100.10:2379 \
        --etcd-cafile=etcd-ca.crt --etcd-certfile=apiserver-etcd-client.crt --etcd-keyfile=apiserver-etcd-client.key \
        --tls-cert-file=apiserver.crt --tls-private-key-file=apiserver.key --client-ca-file=ca.crt \
        --token-auth-file=../tokens.csv --service-account-issuer=lab --service-account-key-file=apiserver.crt \
        --service-account-signing-key-file=apiserver.key --disable-admission-plugins=ServiceAccount
      Restart=on-failure

  - unit: kube-controller-manager.service
    content: |
      [Service]
      ExecStart=/opt/tools/kube-controller-manager --kubeconfig=/etc/kubernetes/admin.conf --leader-elect=false \
        --secure-port=0 --controllers=persistentvolumeclaim-protection-controller
      Restart=on-failure

  - service: [kube-apiserver, kube-controller-manager]
    ensure: running
