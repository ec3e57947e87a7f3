state_bucket::name: example-state
state_bucket::endpoint: https://s3.example.com

test:
  error: Give either state_bucket::access_key
