use crate::puppet::twins::Twins;

#[test]
fn refreshes_and_failures_reach_what_they_reach_in_puppet() {
    let Some(twins) = Twins::shared() else { return };
    twins.prepare("mkdir -p /srv/reached/dir");
    twins.apply(
        r#"
        define mark($refreshonly = true) {
          exec { $title: command => "/bin/sh -c 'echo $title >>/srv/reached/log'", refreshonly => $refreshonly }
        }
        class empty {}
        class anchored { anchor { 'inside': } file { '/srv/reached': ensure => directory } }
        class early { mark { 'early': refreshonly => false } }
        class late { mark { 'after-the-failure': refreshonly => false } }
        class observed { file { '/srv/reached/observed': content => '' } }
        class outer { class { 'inner': noop => true } }
        class inner { file { '/srv/reached/inner': content => '' } }
        include empty, anchored, outer
        notify { 'changed': loglevel => info }
        anchor { ['relay', 'broken']: }
        exec { 'guarded': command => '/bin/true', unless => '/bin/true', refreshonly => true }
        exec { 'not due': command => '/bin/true', refreshonly => true, schedule => never }
        concat { '/srv/reached/whole': }
        concat::fragment { 'part': target => '/srv/reached/whole', content => 'x' }

        Notify['changed'] ~> Class['empty'] ~> mark { 'through-an-empty-class': }
        Notify['changed'] ~> Class['anchored'] ~> mark { 'through-a-class-with-an-anchor': }
        Notify['changed'] ~> Anchor['relay'] ~> mark { 'through-an-anchor': }
        Notify['changed'] ~> Exec['guarded'] ~> mark { 'through-a-guarded-exec': }
        Notify['changed'] ~> Exec['not due'] ~> mark { 'through-an-exec-that-is-not-due': }
        Concat::Fragment['part'] ~> mark { 'by-a-fragment': }
        Concat['/srv/reached/whole'] ~> mark { 'by-a-concat': }
        exec { '/bin/false': } -> Anchor['broken'] -> mark { 'behind-an-anchor': refreshonly => false }
        concat::fragment { 'unheld': target => '/srv/reached/whole', content => 'y', require => Exec['/bin/false'] }
        file { '/srv/reached/invalid': content => 'x', validate_cmd => '/bin/grep -q y %' } ~> mark { 'by-a-refused-file': }
        concat { '/srv/reached/dir': ensure => absent } -> mark { 'behind-a-kept-directory': refreshonly => false }
        exec { '/etc/passwd | /bin/cat': } -> mark { 'behind-no-program': refreshonly => false }
        exec { 'unasked': command => '/bin/touch /srv/reached/unasked', unless => '/missing 2>/dev/null' }
        file { '/srv/reached/never': content => '', schedule => never }
        class { 'observed': noop => true }
        stage { 'first': before => Stage['main'] }
        stage { 'last': require => Stage['main'] }
        class { 'early': stage => first }
        class { 'late': stage => last }
        resources { 'host': purge => false }
        "#,
    );
    assert!(twins.same_tree("/srv/reached").contains("root:root early$through-a-class"));
}
