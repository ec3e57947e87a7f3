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
fn a_job_is_found_below_the_comments_under_its_name() {
    let Some(host) = node() else { return };
    host.ok(r"useradd commenter
        printf '# cm: a\n\n0 3 * * * a\n# cm: b\n# caf\xe9\n@daily b\n@daily c \xe9\n' | crontab -u commenter -");
    host.converges(
        "
        - { cron: a, command: a, minute: 0, hour: 4, user: commenter, environment: MAILTO= }
        - { cron: b, ensure: absent, user: commenter }",
    );
    assert_eq!(
        host.ok("crontab -u commenter -l | cat -v"),
        "# cm: a\nMAILTO=\"\"\n\n0 4 * * * a\n# cafM-i\n@daily c M-i"
    );
}

#[test]
fn many_jobs_are_installed_at_once_and_a_refused_one_fails_alone() {
    let Some(host) = node() else { return };
    host.ok("useradd batcher; echo '@daily mine' | crontab -u batcher -");
    let jobs = |command: &str| {
        format!(
            "- {{ cron: 'job {{{{ i }}}}', for: i in range(40), command: {command}, user: batcher }}\n"
        )
    };
    let long = format!("- {{ cron: long, command: {}, user: batcher }}\n", "x".repeat(1000));
    let both = format!("{long}{}", jobs("a"));
    host.apply(&both, "--noop").exits(6).says("at most 998 bytes");
    host.apply(&both, "").exits(6).says("command too long").says("1 failed");
    assert_eq!(host.ok("crontab -u batcher -l | grep -c -e ' a$' -e mine"), "41");

    host.apply(&jobs("b"), "--noop").exits(2);
    let traced = format!("strace -fo /tmp/calls -e execve {} >/dev/null || :", host.apply_line());
    assert_eq!(host.ok(&format!(r#"{traced}; grep -c '"batcher", "-"].* = 0' /tmp/calls"#)), "1");
    assert_eq!(host.ok("crontab -u batcher -l | grep -c ' b$'"), "40");
}

#[test]
fn noop_foresees_that_a_crontab_is_full() {
    let Some(host) = node() else { return };
    host.ok("useradd hoarder; yes '@yearly mine' | head -n 9998 | crontab -u hoarder -");
    let jobs =
        "- { cron: 'job {{ i }}', for: i in range(2), command: a, special: yearly, user: hoarder }";
    for flags in ["--noop", ""] {
        host.apply(jobs, flags).exits(6).says("10000").says("1 failed");
    }
    assert_eq!(host.ok("crontab -u hoarder -l | wc -l; crontab -u hoarder -r"), "10000");
}

#[test]
fn a_job_that_would_run_twice_or_be_cut_short_is_warned_of() {
    let Some(host) = node() else { return };
    host.ok("useradd former; useradd latter");
    host.converges("- { cron: moved, command: date +%F, user: former }").says("cuts its command");
    host.converges("- { cron: moved, command: date, user: latter }")
        .says("still in the crontab of `former`");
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
