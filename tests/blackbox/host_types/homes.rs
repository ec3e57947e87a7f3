//! What `managehome` does to homes that are not just one user's.

use super::node;

#[test]
fn a_home_that_is_not_the_users_stays_and_a_new_one_is_made() {
    let Some(host) = node() else { return };
    host.ok("useradd -d /usr/sbin lodger; useradd -M homeless; install -do 4321 /home/back");
    host.converges(
        "- { user: lodger, home: /srv/deep/lodger, managehome: true }
- { user: [homeless, back], managehome: true }",
    )
    .says("its home /home/back exists already, and stays with `4321`")
    .says("keep /usr/sbin (it belongs to `root`), make /srv/deep/lodger");
    let owners =
        "stat -c %U:%G /usr/sbin/useradd /srv/deep/lodger{,/.bashrc} /home/homeless | xargs";
    assert_eq!(host.ok(owners), "root:root lodger:lodger lodger:lodger homeless:homeless");
}

#[test]
fn a_move_that_cannot_be_made_changes_nothing_in_any_run() {
    let Some(host) = node() else { return };
    host.ok(
        "useradd -m mover; mkdir /srv/taken; useradd -m host; useradd -d /home/host/guest guest",
    );
    let fails = |attributes: &str, why: &str| {
        for flags in ["--noop", ""] {
            host.apply(&format!("- {{ {attributes}, managehome: true }}"), flags)
                .exits(4)
                .says(why);
        }
    };
    fails("user: mover, home: /srv/taken", "exists already");
    fails("user: mover, home: /home/mover/inner", "lies inside it");
    fails("user: host, home: /srv/host", "it holds the home of `guest`");
    fails("user: host, gid: users", "files of others");
    host.ok("systemd-run -q --service-type=exec --unit mover --uid mover sleep infinity");
    fails("user: mover, home: /srv/mover", "the user has running processes");
    assert_eq!(host.ok("echo ~mover ~host"), "/home/mover /home/host");

    host.converges(
        "- { service: mover, ensure: stopped }
- { user: mover, home: /srv/new/mover, managehome: true }",
    )
    .says("move /home/mover -> /srv/new/mover");
    host.ok("test -f ~mover/.bashrc; test ! -e /home/mover");
}

#[test]
fn a_removal_deletes_only_what_is_the_users_alone_and_names_it() {
    let Some(host) = node() else { return };
    host.ok("useradd -m first; useradd -d /home/first/ second
        install -d -o first /opt2; useradd -o -u $(id -u first) -d /opt2 third
        useradd -m alone; install -o alone /dev/null /var/mail/alone");
    host.converges("- { user: [first, third, alone], ensure: absent, managehome: true }")
        .says("its home /home/first is kept, as it holds the home of `second`")
        .says("keep /opt2 (it is a system directory)")
        .says("remove group alone, delete /home/alone, delete /var/mail/alone");
    host.ok("test -f /home/first/.bashrc -a -d /opt2 -a ! -e /home/alone -a ! -e /var/mail/alone");
}

#[test]
fn a_home_that_is_missing_for_a_reason_is_not_made() {
    let Some(host) = node() else { return };
    host.ok("useradd -Md /net/filer/far far; useradd -M linked; ln -s /net/filer/l /home/linked");
    let users = "- { user: [www-data, irc, far, linked], managehome: true }";
    host.apply(users, "").exits(0).says("its missing home /var/www is not made");
    host.ok("test ! -e /var/www -a ! -e /run/ircd -a ! -e /net");
}

#[test]
fn what_is_declared_absent_goes_with_its_user_in_one_run() {
    let Some(host) = node() else { return };
    host.ok("groupadd crew; useradd -mg crew leaver; mkdir ~leaver/.ssh
        echo 'ssh-rsa AAAA1 k' >~leaver/.ssh/authorized_keys");
    let resources = "- { group: crew, ensure: absent }
- { ssh_authorized_key: k, user: leaver, ensure: absent }
- { user: leaver, ensure: absent, managehome: true }
- { file: /home/leaver/.bashrc, ensure: absent }";
    host.converges(resources);
    host.ok("test ! -e /home/leaver; ! getent group crew");
}
