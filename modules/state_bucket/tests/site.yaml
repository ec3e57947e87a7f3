state_bucket::name: example-state
state_bucket::endpoint: https://s3.example.com
state_bucket::access_key: bootstrap
state_bucket::secret_key: not-a-real-key
state_bucket::tags: { team: platform }
state_bucket::backends:
  /srv/network/backend.tf: network.tfstate
