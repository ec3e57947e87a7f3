name: provision
version: 1.0.0
summary: Makes machines with OpenTofu from groups in Hiera, enrols them, and retires those that go.
requires:
  state_bucket: ^1
