kind: define
summary: >-
  One InfluxDB server: a LoadBalancer Service, a Deployment and a PersistentVolumeClaim, all named `<stack>-<context>`.

types:
  Label: Pattern[/\A[a-z0-9]([-a-z0-9]*[a-z0-9])?\z/]

params:
  context:
    type: Label
    default: "{{ title }}"
    doc: Which deployment this is, such as `production`.
  ip:
    type: IP
    doc: The Service's external address.
  image:
    type: String[1]
    doc: The container image, such as `influxdb:2.4`.
  storage:
    type: Pattern[/\A[1-9][0-9]*(\.[0-9]+)?[KMGTP]i?\z/]
    doc: The volume's size, such as `8Gi`.
  port:
    type: Port
    default: 8086
    doc: The Service's port.
  stack:
    type: Label
    default: influxdb
    doc: The first part of the objects' name.
  storage_class:
    type: String[1]
    default: "{{ lookup('influxdb::storage_class') }}"
    doc: The claim's storage class.
  namespace:
    type: Label
    default: "{{ lookup('influxdb::namespace') }}"
    doc: The namespace, which must exist or be declared.
  kubeconfig:
    type: Path
    default: "{{ lookup('influxdb::kubeconfig') }}"
    doc: The kubeconfig on the node that applies it.
  ensure:
    type: Enum[present, stopped, absent]
    default: present
    doc: "`stopped` runs no pod. `absent` deletes the Service and the Deployment, and keeps the claim."
  delete_claim:
    type: Optional[String[1]]
    doc: "With `ensure: absent`, the claim's name here deletes it too, and so the data."
  wait:
    type: Optional[Variant[Boolean, Integer[1], String[1]]]
    doc: How long to wait for the pod to be available, as in `kubernetes_object`.

let:
  name: "{{ stack }}-{{ context }}"
  is_absent: "{{ ensure == 'absent' }}"
  labels:
    app.kubernetes.io/name: "{{ stack }}"
    app.kubernetes.io/instance: "{{ name }}"
  metadata: { name: "{{ name }}", namespace: "{{ namespace }}", labels: "{{ labels }}" }
  claim:
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: "{{ metadata }}"
    spec:
      accessModes: [ReadWriteOnce]
      storageClassName: "{{ storage_class }}"
      resources: { requests: { storage: "{{ storage }}" } }

resources:
  - assert: delete_claim is none or (is_absent and delete_claim == name)
    message: >-
      delete_claim of {{ title }} must be its claim's own name, {{ name }}, and goes with `ensure: absent`.

  - kubernetes_object: PersistentVolumeClaim/{{ name }}
    when: not is_absent
    kubeconfig: "{{ kubeconfig }}"
    object: "{{ claim }}"
    before: Kubernetes_object[Deployment/{{ name }}]

  - kubernetes_object: Deployment/{{ name }}
    ensure: "{{ 'absent' if is_absent }}"
    kubeconfig: "{{ kubeconfig }}"
    wait: "{{ wait }}"
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: "{{ metadata }}"
      spec:
        replicas: "{{ 0 if ensure == 'stopped' else 1 }}"
        # A rolling update would have two servers open one volume.
        strategy: { type: Recreate }
        selector: { matchLabels: "{{ labels }}" }
        template:
          metadata: { labels: "{{ labels }}" }
          spec:
            containers:
              - name: influxdb
                image: "{{ image }}"
                ports: [{ name: http, containerPort: 8086 }]
                readinessProbe: { httpGet: { path: /health, port: http } }
                volumeMounts: [{ name: data, mountPath: /var/lib/influxdb2 }]
            volumes:
              - name: data
                persistentVolumeClaim: { claimName: "{{ name }}" }

  - kubernetes_object: Service/{{ name }}
    ensure: "{{ 'absent' if is_absent }}"
    kubeconfig: "{{ kubeconfig }}"
    object:
      apiVersion: v1
      kind: Service
      metadata: "{{ metadata }}"
      spec:
        type: LoadBalancer
        externalIPs: ["{{ ip }}"]
        selector: "{{ labels }}"
        ports: [{ name: http, port: "{{ port }}", targetPort: http }]

  - kubernetes_object: PersistentVolumeClaim/{{ name }}
    when: is_absent and delete_claim == name
    ensure: absent
    kubeconfig: "{{ kubeconfig }}"
    object: "{{ claim }}"
    require: Kubernetes_object[Deployment/{{ name }}]
