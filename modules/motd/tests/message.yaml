motd::message: Mind the gap.

test:
  has:
    File[/etc/motd]: { content: "Mind the gap.\n", mode: 0644 }
  lab:
    check: grep -x 'Mind the gap.' /etc/motd
