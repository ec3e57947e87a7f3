use crate::puppet::twins::{Twins, cm};

const MANIFEST: &str = r#"
Exec { path => '/usr/bin:/bin', cwd => '/srv/exec' }
exec {
  'echo any >>log': unless => ['false', 'true'];
  'echo none >>log': unless => ['false', ['test', 'a b', '=', 'c']];
  'echo all >>log': onlyif => ['true', 'test a == a'];
  'echo not all >>log': onlyif => ['true', 'false'];
  'list': command => ['touch', 'a $b'];
  'echo "[$HOME$USER$LOGNAME] $A $DEBIAN_FRONTEND $(id -un) $(umask)" >>log':
    user => 'nobody', environment => ['A=1', 'A=2'], umask => '27';
  'cd /; exit 3': provider => shell, returns => [0, '3'];
  'secret': command => Sensitive('echo hunter2 | tee -a log'), logoutput => true;
  'echo try >>log; test $(grep -c try log) = 2': tries => 3, try_sleep => 0.1;
  'true': ;
  'echo never >>log': refreshonly => true;
}
exec {
  default: subscribe => Exec['true'];
  'echo once >>log': refreshonly => true;
  'echo twice >>log': ;
  'echo guarded >>log; touch made': creates => '/srv/exec/made';
  'echo own >>log': refresh => 'echo its refresh >>log; false';
  'echo replaced >>log': refreshonly => true, refresh => 'echo in its place >>log';
}
"#;

#[test]
fn commands_run_as_often_and_in_the_same_surroundings_as_under_puppet() {
    let Some(twins) = Twins::shared() else { return };
    twins.prepare("mkdir /srv/exec; install -m 666 /dev/null /srv/exec/log");
    let output = twins.apply(MANIFEST);
    assert!(output.code == 2 && !output.to_string().contains("hunter2"), "{output}");
    let log = twins.same("cd /srv/exec; cat log; ls");
    assert!(
        log.contains("[] 2 noninteractive nobody 0027\n") && log.contains("twice\ntwice\n"),
        "{log}"
    );
}

#[test]
fn a_command_inherits_the_agents_variables_but_not_cms_own() {
    let Some(twins) = Twins::shared() else { return };
    let [_, host] = twins.hosts();
    cm(host, "exec { '/bin/echo $PLAIN,$CM_OWN >/srv/inherited': }", "--noop");
    host.sh(&format!("PLAIN=a CM_OWN=b {}", host.apply_line())).exits(2);
    assert_eq!(host.ok("cat /srv/inherited"), "a,");
}

#[test]
fn a_guard_whose_program_is_missing_fails_although_a_pipe_hides_that() {
    let Some(twins) = Twins::shared() else { return };
    let manifest = "Exec { path => '/usr/bin:/bin' }
        exec { 'touch /srv/guarded-by-nothing': unless => 'no-such-tool --version | grep 1' }
        exec { 'touch /srv/guarded-by-echo': unless => 'echo 2 | grep 1' }";
    assert_eq!(twins.apply(manifest).code, 6);
    assert_eq!(twins.same("ls /srv/guarded-by-*"), "/srv/guarded-by-echo");
}
