# The module's own defaults. A site's data beats them.
version: 5
defaults:
  datadir: data
  data_hash: yaml_data
hierarchy:
  - name: An OS family
    path: "os/%{facts.os.family}.yaml"
  - name: Every node
    path: common.yaml
