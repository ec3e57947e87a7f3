use super::{node, refusal};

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
fn f2_a_users_link_does_not_redirect_its_keys() {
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
