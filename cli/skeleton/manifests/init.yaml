summary: Configures __name__.

params:
  port:
    type: Port
    default: 8080
    doc: The port to listen on.
  config_file:
    type: Path
    doc: Where the settings go.

resources:
  - file: "{{ config_file }}"
    template: config.j2
    mode: "0644"
