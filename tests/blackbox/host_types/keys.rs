use super::{node, refusal};
use crate::support::Repo;

#[test]
fn keys_are_added_changed_and_removed_among_unmanaged_ones() {
    let Some(host) = node() else { return };
    let new_key = || {
        host.ok("rm -f /tmp/k; ssh-keygen -qt ed25519 -N '' -f /tmp/k; cut -d' ' -f2 /tmp/k.pub")
    };
    let [one, two, three] = [(); 3].map(|()| new_key());
    let file = "/home/grace/.ssh/authorized_keys";
    host.converges(&format!(
        r#"
        - {{ ssh_authorized_key: my laptop, user: grace, type: ed25519, key: {one} }}
        - ssh_authorized_key: backup
          user: grace
          type: ssh-ed25519
          key: {two}
          options: [restrict, 'command="echo \"a b\""']
        - {{ user: grace, managehome: true }}"#
    ));
    let backup = r#"restrict,command="echo \"a b\"" ssh-ed25519"#;
    assert_eq!(host.read(file), format!("ssh-ed25519 {one} my laptop\n{backup} {two} backup\n"));
    assert_eq!(host.ok(&format!("ssh-keygen -lf {file} | wc -l")), "2");
    assert_eq!(
        host.ok(&format!("stat -c '%U:%G %a' /home/grace/.ssh {file}")),
        "grace:grace 700\ngrace:grace 600"
    );

    // The revoked key is found under another comment too.
    host.ok(&format!("printf '# caf\\xe9\\nssh-ed25519 {one} copy\\nssh-rsa AAAA own' >>{file}"));
    host.converges(&format!(
        "
        - {{ ssh_authorized_key: my laptop, user: grace, key: {one}, ensure: absent }}
        - {{ ssh_authorized_key: backup, user: grace, type: ed25519, key: {three} }}
        - {{ ssh_authorized_key: gone, user: nobody-has-this-name, ensure: absent }}"
    ));
    assert_eq!(
        host.ok(&format!("cat -v {file}; echo; stat -c %U {file}")),
        format!("{backup} {three} backup\n# cafM-i\nssh-rsa AAAA own\ngrace")
    );

    host.converges(&format!(
        "
        - {{ ssh_authorized_key: a, user: grace, type: ed25519, key: {one}, options: no-pty }}
        - {{ ssh_authorized_key: b, user: grace, type: ed25519, key: {one} }}
        - {{ ssh_authorized_key: c, comment: a, user: root, type: ed25519, key: {one}, target: /srv/keys }}"
    ));
    assert_eq!(host.read("/srv/keys"), format!("ssh-ed25519 {one} a\n"));
}

#[test]
fn other_keys_with_the_same_comment_stay_through_a_keys_whole_life() {
    let Some(host) = node() else { return };
    let theirs = "ssh-rsa AAAA1 app@laptop\n";
    host.ok(&format!("printf '{theirs}' >/srv/same-comment"));
    let key = |rest: &str| {
        host.converges(&format!(
            "- {{ ssh_authorized_key: app@laptop, user: root, target: /srv/same-comment, type: rsa, {rest} }}"
        ));
        host.read("/srv/same-comment")
    };
    assert_eq!(key("key: AAAA2"), format!("{theirs}ssh-rsa AAAA2 app@laptop\n"));
    assert_eq!(key("key: AAAA3"), format!("{theirs}ssh-rsa AAAA3 app@laptop\n"));
    assert_eq!(key("key: AAAA3, ensure: absent"), theirs);
}

#[test]
fn a_key_that_a_killed_run_wrote_is_still_replaced() {
    let Some(host) = node() else { return };
    host.ok("echo 'ssh-rsa AAAA1 app' >/srv/killed-keys");
    let key = |key: &str| {
        format!(
            "- {{ ssh_authorized_key: app, user: root, target: /srv/killed-keys, type: rsa, key: {key} }}"
        )
    };
    host.load(&Repo::with(&format!("{}\n- {{ exec: kill -KILL $PPID }}", key("AAAA2"))));
    host.sh(&format!("{} || exit $?", host.apply_line())).exits(137);
    host.apply(&key("AAAA3"), "").exits(2);
    assert_eq!(host.read("/srv/killed-keys"), "ssh-rsa AAAA1 app\nssh-rsa AAAA3 app\n");
}

#[test]
fn noop_foresees_the_directory_that_a_first_key_makes() {
    let Some(host) = node() else { return };
    host.ok("useradd -m newcomer");
    host.converges(
        "
        - { ssh_authorized_key: k, user: newcomer, type: rsa, key: AAAA1 }
        - { file: /home/newcomer/.ssh/config, content: '' }",
    );
}

#[test]
fn a_home_that_is_closed_to_root_is_entered_as_its_user() {
    let Some(host) = node() else { return };
    host.ok("groupadd team; install -dm 750 -o nobody -g team /srv/team
        useradd -mG team -d /srv/team/squashed squashed; chmod 700 /srv/team/squashed");
    let file = "/srv/team/squashed/.ssh/authorized_keys";
    let converge = |key: &str| {
        let resource =
            format!("- {{ ssh_authorized_key: k, user: squashed, type: rsa, key: {key} }}");
        host.apply(&resource, "--noop").exits(2);
        // Without these capabilities root has no special access to the home, as on NFS with
        // `root_squash`.
        let squashed = "setpriv --bounding-set=-dac_override,-dac_read_search,-chown,-fowner";
        for (flags, code) in [("--noop", 2), ("", 2), ("", 0)] {
            host.sh(&format!("{squashed} {} {flags}", host.apply_line())).exits(code);
        }
    };
    converge("AAAA1");
    host.ok(&format!("echo 'ssh-rsa AAAA9 own' >>{file}"));
    converge("AAAA2");
    assert_eq!(host.read(file), "ssh-rsa AAAA2 k\nssh-rsa AAAA9 own\n");
    assert_eq!(
        host.ok(&format!("stat -c '%U:%G %a' /srv/team/squashed/.ssh {file}")),
        "squashed:squashed 700\nsquashed:squashed 600"
    );
    host.ok(&format!("grep -rq AAAA9 {}/backups", crate::support::lab::STATE));
}

#[test]
fn a_users_link_to_its_own_files_is_followed() {
    let Some(host) = node() else { return };
    host.ok("useradd -m tidy; cd /home/tidy
        runuser -u tidy -- sh -c 'mkdir dotfiles; echo \"# mine\" >dotfiles/authorized_keys; ln -s dotfiles .ssh'");
    let key = "- { ssh_authorized_key: k, user: tidy, type: rsa, key: AAAA1 }";
    host.converges(key).never_says("sshd will ignore");
    assert_eq!(host.read("/home/tidy/dotfiles/authorized_keys"), "# mine\nssh-rsa AAAA1 k\n");
    host.ok("test -L /home/tidy/.ssh; chmod 777 /home/tidy/dotfiles");
    host.apply(key, "").exits(0).says("sshd will ignore");
}

#[test]
fn a_users_link_does_not_redirect_its_keys() {
    let Some(host) = node() else { return };
    host.ok("useradd -m linker; mkdir -p /srv/other; echo private >/srv/other/authorized_keys");
    let key = "- { ssh_authorized_key: k, user: linker, type: rsa, key: AAAAB3 }";
    for link in [
        "ln -s /srv/other .ssh",
        "rm .ssh; mkdir .ssh; ln -s /srv/other/authorized_keys .ssh/authorized_keys",
    ] {
        host.ok(&format!("cd /home/linker; runuser -u linker -- sh -c '{link}'"));
        host.apply(key, "").exits(4).says("is a link that belongs to user").never_says("private");
        assert_eq!(host.read("/srv/other/authorized_keys"), "private\n");
    }
}

#[test]
fn what_would_not_be_one_key_does_not_compile() {
    let key = |rest: &str| refusal(&format!("- {{ ssh_authorized_key: a, user: b, {rest} }}"));
    key("key: AAAA").says("needs a `type` and a `key`");
    key("type: rsa, key: ssh-rsa AAAA me").says("without its type and comment");
    key("type: rsa, key: AAAA, options: 'command=echo hi'").says("in double quotes");
    key("type: rsa, key: AAAA, options: 'from=\"a'").says("in double quotes");
}
