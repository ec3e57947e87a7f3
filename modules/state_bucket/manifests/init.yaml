summary: Keeps a private, versioned, encrypted and tagged bucket, and writes the backend blocks that use it.

params:
  name:
    type: Pattern[/^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$/]
    doc: The bucket's name.
  region:
    type: String[1]
    default: us-east-1
    doc: Its region.
  endpoint:
    type: String[1]
    doc: The service's URL, such as `https://s3.eu-west-1.amazonaws.com`.
  access_key:
    type: Optional[String[1]]
    doc: The key's id.
  secret_key:
    type: Optional[Sensitive[String[1]]]
    doc: The key's secret.
  credentials_file:
    type: Optional[Path]
    doc: An AWS shared credentials file on the node, in place of the two keys.
  profile:
    type: String[1]
    default: default
    doc: The section of that file.
  ca_file:
    type: Optional[Path]
    doc: The CA of the endpoint's certificate, in place of the system's.
  encryption:
    type: Enum[AES256, 'aws:kms', unmanaged]
    default: AES256
    doc: How the service encrypts the state. `unmanaged` is for a service that cannot.
  kms_key:
    type: Optional[String[1]]
    doc: The key for `aws:kms`.
  tags:
    type: Hash[String[1], String]
    merge: hash
    default: {}
    doc: The bucket's tags. They are added to `managed-by` and `purpose`, and may replace those.
  block_public_access:
    type: Boolean
    default: true
    doc: "`false` leaves the public access block alone, and ends the warning of a service that has none."
  backends:
    type: Hash[Path, String[1]]
    merge: hash
    default: {}
    doc: Files to write a `backend` block to, each with the key of its state in the bucket. They hold no secret.
  packages:
    type: Array[String[1]]
    default: [python3]
    doc: The packages that the type's program needs.

let:
  # The settings of OpenTofu's `s3` backend, but for `key`, and the variables that go with them.
  # With these settings the backend contacts no host but the endpoint.
  backend: "{{ connection | merge(trust if ca_file else {}, shared_file if credentials_file else {}) }}"
  env: "{{ {} if credentials_file else keys }}"
  keys: { AWS_ACCESS_KEY_ID: "{{ access_key }}", AWS_SECRET_ACCESS_KEY: "{{ secret_key }}" }
  connection:
    bucket: "{{ name }}"
    region: "{{ region }}"
    endpoints: { s3: "{{ endpoint }}" }
    use_path_style: true
    use_lockfile: true
    skip_credentials_validation: true
    skip_metadata_api_check: true
    skip_region_validation: true
    skip_requesting_account_id: true
  trust: { custom_ca_bundle: "{{ ca_file }}" }
  shared_file: { shared_credentials_files: ["{{ credentials_file }}"], profile: "{{ profile }}" }

resources:
  - assert: (not access_key and not secret_key) if credentials_file else (access_key and secret_key)
    message: Give either state_bucket::access_key and state_bucket::secret_key, or state_bucket::credentials_file.

  - package: "{{ packages }}"

  - state_bucket::s3_bucket: "{{ name }}"
    endpoint: "{{ endpoint }}"
    region: "{{ region }}"
    access_key: "{{ access_key }}"
    secret_key: "{{ secret_key }}"
    credentials_file: "{{ credentials_file }}"
    profile: "{{ profile }}"
    ca_file: "{{ ca_file }}"
    private: true
    block_public_access: "{{ true if block_public_access }}"
    versioning: true
    encryption: "{{ encryption if encryption != 'unmanaged' }}"
    kms_key: "{{ kms_key }}"
    tags: "{{ {'managed-by': 'cm', 'purpose': 'opentofu-state'} | merge(tags) }}"
    require: { package: "{{ packages }}" }

  - file: "{{ path }}"
    for: path, key in backends
    template: backend.tf.j2
    require: "State_bucket::S3_bucket[{{ name }}]"
