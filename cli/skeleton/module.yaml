name: __name__
version: 0.1.0
summary: Configures __name__.
language: 1
# The other modules that this one uses, each with a range of versions such as "^1.2".
requires: {}
