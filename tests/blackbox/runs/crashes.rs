//! Kills a changing run at seeded system calls, and fills its disk. After each, no file may be
//! torn, and one more run must converge and deliver every restart. `crashes.sh` does the checking.

use crate::support::{Host, Repo, lab};

const KILLS: usize = 200;
/// This many of the kills hit a run that also changes a unit, which is slower.
const KILLS_WITH_UNIT: usize = 40;

/// The consumers copy what they read, so a missed refresh shows as a stale copy. Two of them have
/// a single notifier, since a second would make up for a refresh that the first had lost.
const RESOURCES: &str = r#"
    - { file: /srv/site/d, ensure: directory, mode: "0750" }
    - { file: /srv/site/d/new, content: "{{ facts.version }}", notify: "Exec[pair]" }
    - { file: /srv/site/conf, content: "{{ facts.version }}", notify: "Service[app]" }
    - { file: /srv/site/large, source: "large-{{ facts.version }}", notify: "Exec[index]" }
    - { file: /srv/site/key, content: "{{ facts.version | sensitive }}", owner: nobody }
    - { file: /srv/site/link, target: "{{ facts.version }}", notify: "Exec[pair]" }
    - unit: app.service
      content: |
        [Service]
        Type=oneshot
        RemainAfterExit=yes
        ExecStart=sh -c 'echo {{ facts.unit }} $(cat /srv/site/conf) >/run/app'
    - { service: app, ensure: running }
    - { exec: index, command: head -c1 /srv/site/large >/run/index, refreshonly: true }
    - exec: pair
      command: echo $(cat /srv/site/d/new; readlink /srv/site/link) >/run/pair
      refreshonly: true"#;

fn prepared() -> Option<Host> {
    let host = lab::fresh()?;
    host.install("strace");
    let repo = Repo::with(RESOURCES);
    for version in ["a", "b"] {
        repo.write(&format!("modules/site/files/large-{version}"), version.repeat(300_000));
    }
    host.load(&repo);
    host.write("/usr/local/bin/crashes", include_str!("crashes.sh"));
    Some(host)
}

#[track_caller]
fn crashes(host: &Host, arguments: &str) -> String {
    host.ok(&format!("REPO={} crashes {arguments}", lab::REPO))
}

/// Picks `count` different points. Each is a system call and the number of its use, as in
/// `fsync:3`.
fn seeded_points(trace: &str, count: usize) -> Vec<String> {
    let calls: Vec<&str> = trace.lines().filter_map(|line| Some(line.split_once('(')?.0)).collect();
    let start = trace.lines().position(|line| line.contains("run.lock")).unwrap();
    let point = |index: usize| {
        let uses = calls[..=index].iter().filter(|call| **call == calls[index]).count();
        format!("{}:{uses}", calls[index])
    };
    let mut points: Vec<String> = (start..calls.len()).map(point).collect();
    assert!(points.len() >= count, "a run has only {} points:\n{trace}", points.len());
    let mut seed = 0x5eed_u64;
    let mut pick = |_| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        points.swap_remove(usize::try_from(seed >> 33).unwrap() % points.len())
    };
    (0..count).map(&mut pick).collect()
}

#[test]
fn a_kill_at_any_point_tears_no_file_and_loses_no_restart() {
    let Some(host) = prepared() else { return };
    for (scope, count) in [("files", KILLS - KILLS_WITH_UNIT), ("unit", KILLS_WITH_UNIT)] {
        let points = seeded_points(&crashes(&host, &format!("trace {scope}")), count);
        let killed = crashes(&host, &format!("kill {scope} {}", points.join(" ")));
        assert_eq!(killed, format!("{count} killed"));
    }
}

#[test]
fn a_full_disk_at_any_point_tears_no_file_and_loses_no_restart() {
    let Some(host) = prepared() else { return };
    let free_pages = (0..14).chain([40, 76, 80, 84, 120, 150]);
    let free_pages: Vec<String> = free_pages.map(|pages: u32| pages.to_string()).collect();
    let failed = crashes(&host, &format!("fill files {}", free_pages.join(" ")));
    assert_eq!(failed, format!("{} ran out of space", free_pages.len()));
}
