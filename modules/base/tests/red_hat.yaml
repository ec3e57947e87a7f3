base::time::pools: [ntp.example.com]

test:
  facts: { os: { family: RedHat, name: Rocky } }
  has:
    File[/etc/chrony.conf]: { notify: "Service[chronyd]" }
  contains:
    File[/etc/chrony.conf]: pool ntp.example.com iburst
  lacks: File[/etc/localtime]
