use super::{node, refusal};
use crate::support::lab;

/// Accounts that NSS knows and the shadow tools do not, as a directory service's are.
const DIRECTORY: &str = "
    cd /var/lib/extrausers
    echo 'remote:x:7001:7001::/home/remote:/bin/sh' >passwd
    printf '%s\n' remote:x:7001: faculty:x:7002:remote students:x:7003: >group
    sed -Ei 's/^(passwd|group):.*/\\1: files extrausers/' /etc/nsswitch.conf";

#[test]
fn a_user_is_created_changed_and_removed() {
    let Some(host) = node() else { return };
    host.converges(
        "
        - user: ada
          uid: 2001
          gid: analysts
          groups: [adm, engines]
          home: /srv/ada
          managehome: true
          shell: /bin/bash
          comment: Ada L.
          expiry: 2090-02-03
        - group: analysts
          gid: 2100
        - group: engines
          system: true
        - file: /srv/ada/notes
          owner: ada
          content: kept
        - user: loom
          system: true",
    );
    assert_eq!(host.ok("getent passwd ada"), "ada:x:2001:2100:Ada L.:/srv/ada:/bin/bash");
    assert_eq!(host.ok("id -Gn ada; stat -c %U /srv/ada/.bashrc"), "analysts adm engines\nada");
    host.sh("chage -il ada").says("2090-02-03");
    host.ok("(( $(id -u loom) < 1000 && $(getent group engines | cut -d: -f3) < 1000 )); test ! -e /home/loom");

    let changed = host.converges(
        "
        - group: analysts
          gid: 2101
        - user: ada
          uid: 2002
          gid: analysts
          home: /srv/countess
          managehome: true
          comment: ''
          expiry: absent",
    );
    changed.says("uid 2001 -> 2002").says("expiry 2090-02-03 -> absent").never_says("shell");
    assert_eq!(host.ok("getent passwd ada"), "ada:x:2002:2101::/srv/countess:/bin/bash");
    assert_eq!(
        host.ok("stat -c %u /srv/countess/notes; grep ^ada /etc/shadow | cut -d: -f8"),
        "2002"
    );

    host.apply("- { group: analysts, ensure: absent }", "--noop")
        .exits(4)
        .says("primary group of `ada`");
    host.converges(
        "
        - { group: analysts, ensure: absent }
        - { user: ada, gid: analysts, ensure: absent, managehome: true }",
    );
    host.ok("test ! -e /srv/countess; ! grep -E '^(ada|analysts):' /etc/passwd /etc/group");
}

#[test]
fn other_memberships_stay_unless_the_list_is_exact() {
    let Some(host) = node() else { return };
    host.ok("useradd -G audio,video u1");
    host.apply("- { user: u1, groups: [video, audio] }", "").exits(0);
    host.converges("- { user: u1, groups: [games, games, u1] }");
    assert_eq!(host.ok("id -Gn u1"), "u1 audio video games");
    host.converges("- { user: u1, groups: [video, adm], membership: inclusive }")
        .says("+adm -audio");
    assert_eq!(host.ok("id -Gn u1"), "u1 adm video");
    host.converges("- { user: u1, groups: [], membership: inclusive }");
    assert_eq!(host.ok("id -Gn u1"), "u1");
}

#[test]
fn names_are_resolved_late_and_through_nss_and_an_error_is_not_absence() {
    let Some(host) = lab::fresh() else { return };
    host.install("libnss-extrausers");
    host.ok(DIRECTORY);
    // The first file looks the user up before it exists. That answer must not be cached for the
    // second.
    let late = "
        - { file: /srv/early, owner: late }
        - { exec: useradd late }
        - { file: /srv/late, owner: late }";
    host.apply(late, "").exits(6).says("there is no user `late`");
    assert_eq!(host.ok("stat -c %U /srv/late"), "late");

    host.converges(
        "
        - { user: remote, shell: /bin/sh, groups: [faculty, adm] }
        - { group: faculty, gid: 7002 }
        - { group: students, gid: 7103, forcelocal: true }
        - { file: /srv/remote, owner: remote, group: faculty }",
    );
    assert_eq!(host.ok("stat -c %u:%g /srv/remote"), "7001:7002");
    assert_eq!(
        host.ok("grep -hE 'remote|faculty|students' /etc/passwd /etc/group"),
        "adm:x:4:remote\nstudents:x:7103:"
    );
    for theirs in
        ["user: remote, shell: /bin/bash", "user: remote, ensure: absent", "group: faculty, gid: 9"]
    {
        host.apply(&format!("- {{ {theirs} }}"), "--noop").exits(4).says("a directory service");
    }

    host.ok("rm /var/lib/extrausers/passwd");
    host.apply("- user: remote", "").exits(4).says("cannot look up `remote`");
    host.apply("- { user: remote, ensure: absent }", "").exits(4);
    host.sh("grep remote /etc/passwd").exits(1);
}

#[test]
fn forcelocal_makes_a_user_whose_name_a_directory_service_has_too() {
    let Some(host) = lab::fresh() else { return };
    host.install("libnss-extrausers");
    host.ok(DIRECTORY);
    host.converges(
        "- { user: remote, forcelocal: true, uid: 7001, gid: adm, shell: /bin/bash, password_max_age: 9 }",
    );
    assert_eq!(host.ok("grep remote /etc/passwd"), "remote:x:7001:4::/home/remote:/bin/bash");
    assert_eq!(host.ok("grep remote /etc/shadow | cut -d: -f5"), "9");
}

#[test]
fn a_busy_user_is_told_only_what_differs_and_loses_no_process() {
    let Some(host) = node() else { return };
    host.ok("useradd -u 2301 -d /srv/u3 u3; systemd-run -q --service-type=exec --unit u3 --uid u3 sleep infinity");
    host.converges("- { user: u3, uid: 2301, home: /srv/u3/, shell: /bin/bash }");
    let refused = host.apply("- { user: u3, uid: 2302 }", "").exits(4);
    refused.says("the user has running processes");
    host.apply("- { user: u3, ensure: absent }", "")
        .exits(4)
        .says("the user has running processes");
    assert_eq!(host.ok("id -u u3; systemctl is-active u3"), "2301\nactive");
}

#[test]
fn removal_keeps_the_home_and_a_taken_id_is_never_shared_silently() {
    let Some(host) = node() else { return };
    host.ok("useradd -m -u 2401 u4; useradd -u 2402 u4b");
    host.apply("- { user: u4c, uid: 2401 }", "--noop").exits(4).says("belongs to the user `u4`");
    host.apply("- { user: u4b, uid: 2401 }", "").exits(4).says("belongs to the user `u4`");
    host.apply("- { group: u4c, gid: 0 }", "").exits(4).says("belongs to the group `root`");
    host.apply("- { user: [u4d, u4e], uid: 2403 }", "--noop").exits(6).says("the user `u4d`");
    host.converges("- { user: twin, uid: 2402, gid: 0, allowdupe: true }\n- { group: twin, gid: 0, allowdupe: true }");
    assert_eq!(host.ok("getent passwd twin | cut -d: -f3; getent group twin"), "2402\ntwin:x:0:");

    // userdel also deletes both private groups. One is declared absent, the other present.
    let gid = host.ok("id -g u4b");
    host.converges(
        "
        - { user: [u4, u4b], ensure: absent }
        - { group: u4, ensure: absent }
        - { group: u4b }
        - { user: heir, uid: 2401, gid: 0 }",
    );
    host.ok("test -f /home/u4/.bashrc; ! getent group u4");
    assert_eq!(host.ok("getent group u4b | cut -d: -f3"), gid);
}

#[test]
fn a_password_hash_is_in_no_command_line_and_no_output() {
    let Some(host) = node() else { return };
    let declared = |hash| format!("- {{ user: k5, password: '$6$salt${hash}' }}");
    host.converges(&declared("firsthash")).says("password").never_says("firsthash");
    host.apply(&declared("secondhash"), "--noop")
        .exits(2)
        .never_says("firsthash")
        .never_says("secondhash");
    let traced = host.sh(&format!("strace -f -v -s 999 -e trace=execve {}", host.apply_line()));
    traced.exits(2).says("chpasswd").never_says("secondhash");
    assert_eq!(host.ok("grep ^k5 /etc/shadow | cut -d: -f2"), "$6$salt$secondhash");
    host.sh(&format!("grep -r secondhash {} /var/log", lab::STATE)).exits(1);
}

#[test]
fn what_would_break_the_account_files_does_not_compile() {
    refusal("- user: --root").says("its name may not");
    refusal("- group: 'a:b'").says("its name may not");
    refusal("- { user: a, comment: 'a:b' }").says("without `:`");
    refusal("- { user: a, groups: 'adm,sudo' }").says("the name of a user or group");
    refusal("- { user: a, expiry: 2030-02-30 }").says("a date");
    refusal("- { user: a, membership: inclusive }").says("needs `groups`");
    refusal("- { user: a, password: hunter2 }").says("a hash that starts with");
}

#[test]
fn an_idle_sssd_stops_nothing_and_one_that_is_down_is_not_taken_for_absence() {
    let Some(host) = lab::fresh() else { return };
    host.install("libnss-sss");
    host.converges(
        "
        - { group: ops, gid: 2600 }
        - { user: deploy, uid: 2600, groups: ops }
        - { user: left, ensure: absent }",
    );
    host.apply("- { file: /srv/x, owner: left }", "").exits(4).says("there is no user `left`");
    host.write("/etc/sssd/sssd.conf", "[sssd]\ndomains = example\n");
    host.apply("- user: remote", "").exits(4).says("`sss` of /etc/nsswitch.conf is set up");
    host.ok("rm /etc/sssd/sssd.conf; sed -i 's/^passwd:.*/passwd: files vendor sss/' /etc/nsswitch.conf");
    host.apply("- user: remote", "").exits(4).says("`vendor` is listed in /etc/nsswitch.conf");
}

#[test]
fn account_files_may_hold_bytes_in_any_encoding() {
    let Some(host) = node() else { return };
    host.ok(r"useradd -c $'Ren\xe9' -md $'/home/ren\xe9' rene
        printf 'caf\xe9:x:2700:rene\n' >>/etc/group; printf 'caf\xe9:!::rene\n' >>/etc/gshadow");
    host.apply("- { user: rene, managehome: true }", "").exits(0);
    host.converges("- { user: rene, shell: /bin/bash, groups: [], membership: inclusive }");
    host.ok(r"export LC_ALL=C; grep -q $':Ren\xe9:/home/ren\xe9:/bin/bash' /etc/passwd
        grep -qx $'caf\xe9:x:2700:' /etc/group");
}
