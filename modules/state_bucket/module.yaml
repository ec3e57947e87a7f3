name: state_bucket
version: 1.0.0
summary: An S3 bucket for OpenTofu's remote state, which any machine can make, adopt or repair.
