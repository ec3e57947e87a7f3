summary: The time zone, and the servers that chrony follows. What is not given is left as it is.

params:
  zone:
    type: 'Optional[Pattern[/^[A-Za-z0-9_+-]+(\/[A-Za-z0-9_+-]+)*$/]]'
    doc: A name of the tz database, such as `Europe/Berlin` or `UTC`.
  servers:
    type: Array[Host]
    default: []
    doc: Time servers.
  pools:
    type: Array[Host]
    default: []
    doc: Names that each stand for several time servers.
  config_file:
    type: Path
    doc: The path of chrony's settings file.
  service_name:
    type: String
    doc: Chrony's unit.

resources:
  - when: zone
    let: { rules: "/usr/share/zoneinfo/{{ zone }}" }
    resources:
      - package: tzdata

      # A link to a zone that does not exist would silently mean UTC.
      - exec: check the time zone
        command: [ls, "{{ rules }}"]
        creates: "{{ rules }}"
        require: Package[tzdata]

      - file: /etc/localtime
        ensure: link
        target: "{{ rules }}"
        require: Exec[check the time zone]

  - when: servers or pools
    resources:
      # On Debian, chrony takes the place of systemd-timesyncd.
      - package: chrony
        allow_removals: true

      - file: "{{ config_file }}"
        template: chrony.conf.j2
        mode: "0644"
        validate_cmd: [chronyd, -p, -f, "%"]
        require: Package[chrony]

      - service: "{{ service_name }}"
        ensure: running
        enable: true
        subscribe: { file: "{{ config_file }}" }
