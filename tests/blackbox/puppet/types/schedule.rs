use crate::puppet::twins::{Twins, cm};

#[test]
fn a_schedule_lets_a_resource_run_when_it_does_in_puppet() {
    let Some(twins) = Twins::shared() else { return };
    twins.prepare("mkdir /srv/timed; touch /srv/timed/kept");
    let range = |from: u8, to: u8| {
        let time = |hours| twins.hosts()[0].ok(&format!("date -d '+{hours} hours' +%H:%M"));
        format!("{} - {}", time(from), time(to))
    };
    let other_day = twins.hosts()[0].ok("date -d '+3 days' +%a");
    let manifest = format!(
        r#"
        schedule {{ 'open': range => '{}'; 'closed': range => '{}'; 'other_day': weekday => '{other_day}' }}
        ['open', 'closed', 'other_day', 'daily', 'never'].each |$name| {{
          exec {{ $name: command => "/bin/echo x >>/srv/timed/${{name}}", schedule => $name }}
          -> file {{ "/srv/timed/after-${{name}}": content => '' }}
        }}
        file {{ '/srv/timed/kept': content => 'x', schedule => never }}
        "#,
        range(22, 2),
        range(2, 22),
    );
    twins.apply(&manifest);
    twins.apply(&manifest);
    let tree = twins.same_tree("/srv/timed");
    assert!(tree.contains("./after-closed "), "{tree}");
    let runs =
        "cd /srv/timed; grep -c x closed daily kept never open other_day 2>/dev/null | xargs";
    assert_eq!(twins.same(runs), "daily:1 kept:0 open:2");

    let by_cm = &twins.hosts()[1];
    assert_eq!(cm(by_cm, &manifest, "--ignore-schedules").code, 2);
    assert_eq!(by_cm.ok(runs), "closed:1 daily:2 kept:1 never:1 open:3 other_day:1");
}
