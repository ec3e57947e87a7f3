summary: >-
  A bucket of an S3 service. The title is its name. A setting that is not given is left as it is, and a bucket that
  holds data is never deleted. It needs Python 3.9 or later.
protocol: 1
program: s3_bucket.py
timeout: 3m
params:
  ensure:
    type: Enum[present, absent]
    default: present
    doc: "`absent` deletes it, if it has no object, old version or unfinished upload."
  endpoint:
    type: Pattern[/^https?:\/\/[^\/@?#\s]+\/?$/]
    doc: The service's URL. No other host is contacted.
  region:
    type: Pattern[/^[a-z0-9-]+$/]
    default: us-east-1
    doc: The region that requests are signed for, and that a new bucket is made in.
  access_key:
    type: Optional[String[1]]
    doc: The key's id.
  secret_key:
    type: Optional[Sensitive[String[1]]]
    doc: The key's secret.
  credentials_file:
    type: Optional[Path]
    doc: An AWS shared credentials file on the node, in place of the two keys. It may have a session token.
  profile:
    type: String[1]
    default: default
    doc: The section of that file.
  ca_file:
    type: Optional[Path]
    doc: The CA of the endpoint's certificate, in place of the system's.
  versioning:
    type: Optional[Boolean]
    doc: Whether old versions of objects are kept. `false` suspends it, and removes none.
  encryption:
    type: Optional[Enum[AES256, 'aws:kms']]
    doc: How new objects are encrypted by default.
  kms_key:
    type: Optional[String[1]]
    doc: The key for `aws:kms`, spelled as the service reports it.
  tags:
    type: Optional[Hash[String[1], String]]
    doc: All of its tags. Others are removed, except for the service's own `aws:` tags.
  private:
    type: Boolean
    default: false
    doc: With `true`, whatever its policy or its ACL grants to everyone is taken out.
  block_public_access:
    type: Optional[Boolean]
    doc: Whether all four settings of the bucket's public access block are on. A service that has no such block gives a warning.
