kind: define
resources: []
