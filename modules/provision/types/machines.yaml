summary: >-
  An OpenTofu configuration whose resource named `machine` has an instance for each node. The title is its working
  directory. It needs Python 3.9 and OpenTofu 1.11, or later ones.
protocol: 1
program: machines.py
timeout: "{{ timeout }}"
params:
  machines:
    type: Array[Struct[{name => Host, role => String[1]}, Any]]
    doc: The machines that should exist. The configuration gets them by name, as `var.machines`.
  configuration:
    type: String
    doc: The text of main.tf.
  backend:
    type: Optional[Hash[String, Hash, 1, 1]]
    doc: A backend's type and settings. Without it the state is a file in the directory.
  credentials:
    type: Hash[String, Path]
    doc: For each role, the file of a provisioner's credential.
  retire:
    type: Array[String]
    default: []
    doc: Machines that may be destroyed for good.
  rebuild:
    type: Array[String]
    default: []
    doc: Machines that may be destroyed and made again.
  destroy:
    type: Array[String]
    default: []
    doc: The addresses of other resources that may be destroyed or replaced.
  tofu:
    type: String[1]
    default: tofu
    doc: The `tofu` program.
  env:
    type: Hash[String, String]
    default: {}
    doc: Environment variables for `tofu`.
  backend_keys:
    type: Hash[Enum[AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY], String]
    default: {}
    doc: The keys for an `s3` backend alone, if `env` has other keys for the providers.
  token_seconds:
    type: Integer[1]
    default: 3600
    doc: How long a new machine has to enrol.
  timeout:
    type: String[1]
    default: 30m
    doc: The time limit for a plan, and for an apply.
