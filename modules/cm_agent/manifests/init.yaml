summary: Keeps the agent's package, /etc/cm/agent.yaml and its schedule as declared.

types:
  Time: Pattern[/^\d+[smhd]$/]
  Settings: >-
    Struct[{
      Optional[server] => Variant[String[1], Array[String[1], 1]],
      Optional[certname] => Host,
      Optional[state_dir] => Path,
      Optional[environment] => String[1],
      Optional[prune] => Boolean,
      Optional[report_diffs] => Boolean,
      Optional[push] => Boolean,
      Optional[repair_drift] => Boolean,
      Optional[cached_catalog] => Enum[never, server_away, any_failure],
      Optional[request_timeout] => Time,
      Optional[run_timeout] => Time,
    }]

params:
  schedule:
    type: Enum[daemon, timer, manual]
    default: daemon
    doc: What starts runs. With `timer` no process stays in memory between runs, and with `manual` you start them yourself.
  interval:
    type: Time
    default: 30m
    doc: The time between runs.
  splay:
    type: Time
    default: "{{ interval }}"
    doc: The longest random wait, which spreads the nodes' runs.
  settings:
    type: Settings
    merge: hash
    default: {}
    doc: The other keys of agent.yaml.
  package:
    type: Variant[Boolean, String[1]]
    default: present
    doc: The version to install, or `present`. `false` is for an agent that came from no package.
  package_source:
    type: Optional[String[1]]
    doc: A .deb or .rpm file to install from, as a URL, a path on the node or `module:file`.
  program:
    type: Path
    default: /usr/bin/cm-agent
    doc: The path of the agent's program.

resources:
  # Nothing is notified: the daemon switches to a new program by itself, between two runs.
  - package: cm-agent
    when: package
    ensure: "{{ package if package is string }}"
    source: "{{ package_source }}"
    before: File[/etc/cm]

  - file: /etc/cm
    ensure: directory

  # The agent that will read the settings checks them first, so a mistake cannot cut the node off.
  - file: /etc/cm/agent.yaml
    content: |
      # Managed by cm.
      {{ settings | merge({'interval': interval, 'splay': splay}) | to_yaml -}}
    mode: "0644"
    validate_cmd: ["{{ program }}", --config, "%", check]

  # The new way to start runs is set up before the old one is removed.
  - timer: cm-agent-run
    ensure: "{{ 'present' if schedule == 'timer' else 'absent' }}"
    description: A run of the cm agent
    command: ["{{ program }}"]
    interval: "{{ interval }}"
    splay: "{{ splay }}"
    require: ["File[/etc/cm/agent.yaml]", "{{ 'Service[cm-agent]' if schedule == 'daemon' }}"]

  - service: cm-agent
    ensure: "{{ 'running' if schedule == 'daemon' else 'stopped' }}"
    enable: "{{ schedule == 'daemon' }}"
    require: ["File[/etc/cm/agent.yaml]", "{{ 'Timer[cm-agent-run]' if schedule == 'timer' }}"]
