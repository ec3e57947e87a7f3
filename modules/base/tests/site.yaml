base::admins::users:
  ada:
    uid: 2001
    keys: ["%{facts.public_key}"]
  deploy:
    sudo: false
    keys: ["restrict %{facts.public_key}"]
  former:
    ensure: absent
base::sudo::rules:
  deploy:
    users: deploy
    commands: ["/usr/bin/echo a,b=c", /usr/bin/systemctl reload app]
    password: false
base::sysctl::settings:
  net.core.somaxconn: 2048
  net.ipv4.ip_local_port_range: 20000 60000
base::time::zone: Europe/Berlin
base::time::servers: [localhost]

test:
  facts:
    public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA test
  snapshot: true
  lab:
    packages: [chrony, openssh-server, sudo, tzdata]
    prepare: |
      apt-get -qy --no-install-recommends install openssh-server >/dev/null
      ssh-keygen -q -t ed25519 -N '' -f /root/key
      echo "{\"public_key\": \"$(cat /root/key.pub)\"}" >/etc/cm/facts.d/case.json
      useradd -m former
      useradd -m -u 2001 ada && mkdir ~ada/.ssh && echo stale >~ada/.ssh/authorized_keys
      # The clock is the lab's host's, so chrony must leave it alone.
      mkdir /etc/systemd/system/chrony.service.d
      cat >/etc/systemd/system/chrony.service.d/lab.conf <<UNIT
      [Unit]
      ConditionCapability=
      [Service]
      ExecStart=
      ExecStart=!/usr/sbin/chronyd -x
      UNIT
    check: |
      as() { ssh -i /root/key -o StrictHostKeyChecking=no -o BatchMode=yes "$1@localhost" "$2"; }
      test "$(as ada 'sudo -n id -un')" = root
      test "$(as deploy 'sudo -n /usr/bin/echo a,b=c || :; sudo -n id || :')" = a,b=c
      test "$(grep -c stale ~ada/.ssh/authorized_keys)" = 0
      test -z "$(getent passwd former)" -a -d /home/former
      test "$(cat /proc/sys/net/core/somaxconn)" = 2048
      test "$(date -d @0 +%Z)" = CET
      chronyc -N sources -a | grep localhost
