# A case is Hiera data, and `test` says what it must give: here, the catalog in default.snap.
# `cm module test --update` rewrites that, and `--lab` also applies the case on a throwaway node.
__name__::port: 8443

test:
  snapshot: true
  lab:
    check: grep -x 'port = 8443' /etc/__name__-example.conf
