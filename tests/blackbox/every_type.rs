//! The promise that every resource type makes: noop predicts the run, and a second run is quiet.

use cm_catalog::types::Kind;
use cm_lab::System;

use crate::support::{Host, lab};

/// What the cases act on, made without cm.
const SET_UP: &str = r#"
    mkdir -p /srv/tree /srv/upstream /srv/empty
    echo one >/srv/tree/file; tar -C /srv/tree -czf /srv/tree.tgz .
    cd /srv/upstream; git init -qb main
    for tag in v1 v2; do git -c user.name=t -c user.email=t@example.com commit -qm $tag --allow-empty; git tag $tag; done
    cd /srv/empty; : >Packages
    printf 'a=1\n' >/srv/lines"#;

/// A type's resource as it is made, then changed, then removed, as far as the type has those.
/// A new type does not compile until it is listed here.
fn stages(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Archive => &[
            "{ archive: /srv/got.tgz, source: /srv/tree.tgz, extract: true, extract_path: /srv/out, creates: /srv/out/file, cleanup: false }",
            "{ archive: /srv/got.tgz, ensure: absent }",
        ],
        // These types need a server or a cluster. The tests in `certificates` and `kubernetes`
        // check the same promise for them.
        Kind::Certificate | Kind::KubernetesObject => &[],
        Kind::Concat => &[
            "{ concat: /srv/joined }\n- { fragment: a, target: /srv/joined, content: a }",
            "{ concat: /srv/joined, ensure: absent }",
        ],
        Kind::Cron => &[
            "{ cron: job, command: 'true', hour: 1 }",
            "{ cron: job, command: 'true', hour: 2 }",
            "{ cron: job, ensure: absent }",
        ],
        Kind::Exec => &["{ exec: touch /srv/ran, creates: /srv/ran }"],
        Kind::File => &[
            "{ file: /srv/file, content: a }",
            "{ file: /srv/file, content: b, owner: nobody, mode: 0600 }",
            "{ file: /srv/file, ensure: absent }",
        ],
        Kind::FileLine => &[
            "{ file_line: b, path: /srv/lines, line: b=1 }",
            "{ file_line: b, path: /srv/lines, line: b=2, match: ^b= }",
            "{ file_line: b, path: /srv/lines, line: b=2, ensure: absent }",
        ],
        Kind::Fragment => &[
            "{ fragment: a, target: /srv/parts, content: a }\n- concat: /srv/parts",
            "{ fragment: a, target: /srv/parts, content: b }\n- concat: /srv/parts",
        ],
        Kind::Git => &[
            "{ git: /srv/clone, source: /srv/upstream, revision: v1 }",
            "{ git: /srv/clone, source: /srv/upstream, revision: v2 }",
            "{ git: /srv/clone, ensure: absent }",
        ],
        Kind::Group => {
            &["{ group: team }", "{ group: team, gid: 3000 }", "{ group: team, ensure: absent }"]
        }
        Kind::Host => &[
            "{ host: db, ip: 192.168.100.70 }",
            "{ host: db, ip: 192.168.100.71 }",
            "{ host: db, ensure: absent }",
        ],
        Kind::Mount => &[
            "{ mount: /mnt/m, ensure: mounted, device: tmpfs, fstype: tmpfs }",
            "{ mount: /mnt/m, ensure: mounted, options: noexec }",
            "{ mount: /mnt/m, ensure: absent }",
        ],
        // A notice never counts as a change, so its case also has a file.
        Kind::Notice => &["{ notice: hello }\n- file: /srv/noticed"],
        Kind::Package => &["{ package: attr }", "{ package: attr, ensure: purged }"],
        Kind::Repository => &[
            "{ repository: own, location: 'file:/srv/empty', release: ./, allow_unsigned: true }",
            "{ repository: own, ensure: absent }",
        ],
        Kind::Script(_) => unreachable!("it is not built in"),
        Kind::Service => &[
            "{ service: cron, ensure: stopped, enable: false }",
            "{ service: cron, ensure: running, enable: true }",
        ],
        Kind::SshAuthorizedKey => &[
            "{ ssh_authorized_key: k, user: root, type: rsa, key: AAAA }",
            "{ ssh_authorized_key: k, user: root, type: rsa, key: AAAAB }",
            "{ ssh_authorized_key: k, user: root, ensure: absent }",
        ],
        Kind::Sysctl => &[
            "{ sysctl: net.core.somaxconn, value: 500 }",
            "{ sysctl: net.core.somaxconn, value: 600 }",
            "{ sysctl: net.core.somaxconn, ensure: absent }",
        ],
        Kind::Timer => &[
            "{ timer: tick, command: /bin/true, interval: '2090-01-01' }",
            "{ timer: tick, command: /bin/true, interval: '2091-01-01' }",
            "{ timer: tick, ensure: absent }",
        ],
        Kind::Unit => &[
            r#"{ unit: own.service, content: "[Service]\nExecStart=/bin/true\n" }"#,
            r#"{ unit: own.service, content: "[Service]\nExecStart=/bin/false\n" }"#,
            "{ unit: own.service, ensure: absent }",
        ],
        Kind::User => {
            &["{ user: ada }", "{ user: ada, shell: /bin/bash }", "{ user: ada, ensure: absent }"]
        }
    }
}

#[test]
fn for_every_type_noop_predicts_the_run_and_a_second_run_is_quiet() {
    let Some(host) = lab::fresh() else { return };
    every_type_converges(&host);
}

#[test]
fn every_type_keeps_that_promise_on_debian_13() {
    let Some(host) = lab::fresh_on(System::Debian13) else { return };
    assert_eq!(host.ok(". /etc/os-release; echo $VERSION_ID"), "13");
    every_type_converges(&host);
}

/// Takes each type through its stages. The node's apt must offer `attr`, `cron` and `git`.
pub fn every_type_converges(host: &Host) {
    host.install("cron git");
    host.ok(SET_UP);
    for &kind in Kind::ALL {
        let is_elsewhere = matches!(kind, Kind::Certificate | Kind::KubernetesObject);
        assert!(is_elsewhere || !stages(kind).is_empty(), "{kind} has no case");
        for stage in stages(kind) {
            println!("{stage}");
            assert!(stage.starts_with(&format!("{{ {}: ", kind.name())), "that is no {kind}");
            let output = host.converges(&format!("- {stage}"));
            let sign = if kind == Kind::Notice { "hello".into() } else { format!("{kind}[") };
            assert!(kind.is_expanded() || output.stdout.contains(&sign), "{output}");
        }
    }
}
