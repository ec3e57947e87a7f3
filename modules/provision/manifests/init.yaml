summary: Renders the site's OpenTofu template for the machines of its groups, and plans or applies it.

types:
  Group: >-
    Struct[{
      count => Integer[0, 1000],
      cpu => Integer[1],
      memory => Pattern[/^[1-9]\d*[MG]i$/],
      distribution => String[1],
      role => String[1],
    }, Any]

params:
  groups:
    type: Hash[Pattern[/^[a-z]([a-z0-9-]*[a-z-])?$/], Group]
    merge: deep
    doc: The groups by name, which must not end in a digit. The machines of `web` are `web1`, `web2` and so on. Other keys reach the template.
  domain:
    type: Optional[Pattern[/^[a-z0-9.-]+$/]]
    doc: The domain that follows each machine's name, after a dot.
  server:
    type: String[1]
    doc: The server that the machines enrol with, as they reach it.
  credentials:
    type: Hash[String, Path]
    merge: hash
    doc: For each role, the file of a provisioner's credential whose one label is that role.
  main:
    type: String[1]
    default: main.tf.j2
    doc: The template of main.tf. It is the site's file in templates/provision/, or one of the examples, `lab.tf.j2` and `aws.tf.j2`.
  settings:
    type: Hash[String, Any]
    merge: deep
    default: {}
    doc: Anything else that the template needs.
  retire:
    type: Array[String]
    default: []
    doc: Consent to destroy these machines, which no group has any more, and to retire their nodes.
  rebuild:
    type: Array[String]
    default: []
    doc: Consent to destroy these machines and make them again, if the plan calls for it.
  destroy:
    type: Array[String]
    default: []
    doc: Consent to destroy or replace these other resources, by their address.
  state_key:
    type: Optional[String[1]]
    doc: The key under which the state is kept in the bucket of the class `state_bucket`, in place of `directory`.
  directory:
    type: Path
    default: /var/lib/cm-provision
    doc: tofu's working directory.
  tofu:
    type: String[1]
    default: tofu
    doc: The `tofu` program, of version 1.11 or later.
  env:
    type: Hash[String, String]
    merge: hash
    default: {}
    doc: Environment variables for `tofu`, such as a cloud's keys.
  token_seconds:
    type: Integer[1]
    default: 3600
    doc: How long a new machine has to enrol.
  timeout:
    type: Pattern[/^\d+[smh]$/]
    default: 30m
    doc: The time limit for a plan, and for an apply.
  packages:
    type: Array[String[1]]
    default: [python3]
    doc: The packages to install first. Add `tofu` if a repository of the node has it.

let:
  machines: "{{ by_group | flatten }}"
  by_group:
    for: group, wanted in groups
    yield:
      for: number in range(1, wanted.count + 1)
      yield: >-
        {{ wanted | omit('count') | merge({
          'name': group ~ number ~ ('.' ~ domain if domain else ''),
          'group': group,
          'number': number,
          'memory_mib': wanted.memory[:-2] | int * (1024 if wanted.memory.endswith('Gi') else 1),
        }) }}
  bucket: "{{ params('state_bucket') }}"
  bucket_keys: "{{ bucket.env if state_key else {} }}"
  # The bucket's keys use the same variables as the cloud's, so the providers get them only if `env` has no login.
  aws_logins: [AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN, AWS_PROFILE, AWS_SHARED_CREDENTIALS_FILE, AWS_ROLE_ARN]
  has_aws_login: "{{ env | keys | select('in', aws_logins) | list | length > 0 }}"

resources:
  # A name left in `retire` would still give consent when the count is next lowered.
  - assert: machine.name not in retire
    for: machine in machines
    message: "{{ machine.name }} is a machine of the group {{ machine.group }}: take it out of provision::retire."

  - assert: wanted.role in credentials or wanted.count == 0
    for: group, wanted in groups
    message: Give provision::credentials a file for the role {{ wanted.role }}.

  - package: "{{ packages }}"

  - include: state_bucket
    when: state_key

  - provision::machines: "{{ directory }}"
    machines: "{{ machines }}"
    configuration: "{{ template(main) }}"
    backend: "{{ {'s3': bucket.backend | unwrap | merge({'key': state_key})} if state_key }}"
    credentials: "{{ credentials }}"
    retire: "{{ retire }}"
    rebuild: "{{ rebuild }}"
    destroy: "{{ destroy }}"
    tofu: "{{ tofu }}"
    env: "{{ env if has_aws_login else bucket_keys | merge(env) }}"
    backend_keys: "{{ bucket_keys if has_aws_login else {} }}"
    token_seconds: "{{ token_seconds }}"
    timeout: "{{ timeout }}"
    require: { package: "{{ packages }}", class: "{{ ['state_bucket'] if state_key else [] }}" }
