version: 5
defaults:
  datadir: data
  data_hash: yaml_data
hierarchy:
  - name: Defaults
    path: common.yaml
