version: 5
defaults:
  datadir: hieradata
  data_hash: yaml_data
# The first level that has a key wins, unless the key is merged.
hierarchy:
  - name: Certificates of your own, if you have any, which git ignores
    path: secrets/tls.yaml
  - name: One node
    path: "nodes/%{trusted.certname}.yaml"
  - name: A role, which site.yaml gives
    path: "roles/%{role}.yaml"
  - name: An OS family
    path: "os/%{facts.os.family}.yaml"
  - name: Every node
    path: common.yaml
