state_bucket::name: example-state
state_bucket::endpoint: https://s3.example.com
state_bucket::credentials_file: /root/.aws/credentials
state_bucket::ca_file: /etc/ssl/s3.pem
state_bucket::encryption: unmanaged
state_bucket::block_public_access: false
state_bucket::packages: []
state_bucket::backends:
  /srv/network/backend.tf: network.tfstate

test:
  has:
    State_bucket::S3_bucket[example-state]: { private: true, encryption: null, block_public_access: null }
  contains:
    File[/srv/network/backend.tf]: ['= ["/root/.aws/credentials"]', '= "/etc/ssl/s3.pem"']
  lacks: Package[python3]
