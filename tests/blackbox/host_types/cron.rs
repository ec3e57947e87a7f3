use super::{node, refusal};
use crate::support::{Run, lab};

#[test]
fn jobs_are_added_adopted_changed_and_removed_among_unmanaged_ones() {
    let Some(host) = node() else { return };
    let theirs =
        "MAILTO=ops\n# Puppet Name: rotate\n0 3 * * * rotate\n5 * * * * by hand\n@daily mine\n";
    host.command(&["crontab", "-"]).run_with_input(theirs.as_bytes()).succeeds();
    host.converges(
        "
        - { cron: rotate, command: rotate, hour: 3 }
        - { cron: found, command: by hand, minute: 5 }
        - { cron: report, command: send  it, minute: [0, 30], weekday: mon-fri, environment: [A=1, B=x y] }
        - { cron: boot, command: warm, special: reboot, user: cronuser }
        - user: cronuser",
    )
    .never_says("Cron[rotate]");
    assert_eq!(
        host.ok("crontab -l"),
        "MAILTO=ops\n# Puppet Name: rotate\n0 3 * * * rotate\n# cm: found\n5 * * * * by hand\n@daily mine\n\
         # cm: report\nA=1\nB=x y\n0,30 * * * mon-fri send  it"
    );
    assert_eq!(host.ok("crontab -u cronuser -l"), "# cm: boot\n@reboot warm");

    host.converges(
        "
        - { cron: rotate, command: rotate -f, minute: '*/5' }
        - { cron: [found, report], ensure: absent }
        - { cron: boot, command: warm, hour: 4, user: cronuser }",
    );
    assert_eq!(
        host.ok("crontab -l"),
        "MAILTO=ops\n# cm: rotate\n*/5 3 * * * rotate -f\n@daily mine"
    );
    assert_eq!(host.ok("crontab -u cronuser -l"), "# cm: boot\n* 4 * * * warm");
}

#[test]
fn a_host_without_cron_is_told_what_to_install() {
    let Some(host) = lab::fresh() else { return };
    let job = "- { cron: a, command: b }";
    host.apply(job, "").exits(4).says("declare the package `cron`");
    host.apply("- { cron: a, ensure: absent }", "").exits(0);
    host.converges(&format!("{job}\n- package: cron"));
}

#[test]
fn what_cron_could_not_read_does_not_compile() {
    refusal("- cron: a").says("needs a `command`");
    refusal("- { cron: a, command: b, minute: 60 }").says("from 0 to 59");
    refusal("- { cron: a, command: \"b\\n* * * * * c\" }").says("one line");
    refusal("- { cron: a, command: b, hour: 1, special: daily }").says("not both");
}
