use crate::puppet::twins::Twins;
use crate::support::lab::REPO;

/// Each of the paths `NAME/{missing,file,link,dangling,directory}` gets the same attributes.
fn over_each_kind(cases: &[(&str, &str, &str)]) -> (String, String) {
    let (mut script, mut manifest) = (String::new(), String::new());
    for (name, kinds, attributes) in cases {
        script += &format!(
            "mkdir -p /srv/kinds/{name}; cd /srv/kinds/{name}; mkdir directory real; \
             for it in file real/file directory/inner; do echo old >$it; done; chmod 640 file; \
             ln -s real/file link; ln -s real folder-link; ln -s nowhere dangling\n"
        );
        for kind in kinds.split(' ') {
            manifest += &format!("file {{ '/srv/kinds/{name}/{kind}': {attributes} }}\n");
        }
    }
    (script, manifest)
}

#[test]
fn a_file_treats_what_is_in_its_way_as_puppet_does() {
    let Some(twins) = Twins::shared() else { return };
    const ALL: &str = "missing file link folder-link dangling directory";
    const NO_DIRECTORY: &str = "missing file link folder-link dangling";
    let (script, manifest) = over_each_kind(&[
        ("nothing", ALL, "owner => 1, group => '2', mode => '604'"),
        ("present", ALL, "ensure => present, content => 'new', owner => daemon"),
        ("empty", NO_DIRECTORY, "ensure => file"),
        ("content", NO_DIRECTORY, "content => Sensitive('new')"),
        ("backup", "missing file", "content => 'new', backup => true"),
        ("binary", "missing file", "content => Binary('/wA='), mode => 'u=rwx,go=r'"),
        ("forced", ALL, "content => 'new', force => yes"),
        ("kept", ALL, "content => 'new', replace => no, owner => daemon"),
        (
            "directory",
            ALL,
            "ensure => directory, content => 'unused', purge => true, mode => '0640'",
        ),
        ("link", NO_DIRECTORY, "ensure => '/etc/hostname', owner => daemon"),
        ("target", ALL, "target => 'real', force => true"),
        ("absent", ALL, "ensure => absent, owner => daemon"),
        ("spared", ALL, "ensure => absent, replace => false"),
        ("emptied", "directory", "ensure => absent, recurse => true, purge => true"),
        ("removed", ALL, "ensure => absent, force => true"),
        ("followed", "missing file link", "content => 'new', links => follow, mode => '0600'"),
        ("right", "link", "content => \"old\\n\", links => follow, mode => '0600'"),
        ("through", "folder-link", "ensure => directory, links => follow, owner => daemon"),
        ("below", ALL, "recurse => true, group => daemon"),
    ]);
    twins.prepare(&script);
    twins.apply(&manifest);
    assert!(twins.same_tree("/srv/kinds").contains("./content/missing f 644 root:root new"));
    twins.are_settled(&manifest);
}

#[test]
fn a_file_is_copied_from_the_source_that_puppet_picks() {
    let Some(twins) = Twins::shared() else { return };
    twins.prepare(&format!(
        "mkdir -p {REPO}/modules/copied/files/one/sub {REPO}/modules/copied/files/two /srv/copies/from/sub/deep
         cd {REPO}/modules/copied/files
         for it in plain one/a one/run one/sub/b one/x.bak one/.y.bak two/a two/c; do echo $it >$it; done
         chmod 755 one/run
         cd /srv/copies/from
         for it in private run sub/b sub/deep/c; do echo $it >$it; done
         chmod 600 private; chmod 750 run sub; chown daemon:bin run; ln -s run link
         cd ..
         for it in purged remote limited shallow unreplaced; do
             mkdir -p $it/old/deep; (cd $it; touch stray k1.keep .k.keep old/stray old/deep/stray)
         done"
    ));
    let manifest = r#"
        $m = 'puppet:///modules/copied'
        $to = '/srv/copies'
        filebucket { 'main': }
        file {
          "$to/first": source => ["$m/none", "$to/none", 'puppet:///modules/copied//plain'], backup => main;
          "$to/local-first": source => ["file://$to/from/private", "$m/plain"];
          "$to/as-link": ensure => file, source => "$to/from/link";
          "$to/as-file": source => "$to/from/link", links => follow;
          "$to/used": source => "$to/from/run", source_permissions => use;
          ["$to/created", "$to/unreplaced/stray"]: source => "$to/from/run", source_permissions => use_when_creating;
          "$to/program": source => "$m/one/run", source_permissions => use, owner => 0, group => 0;
          "$to/bare": source => "$m/one";
          "$to/whole": source => $m, recurse => true, recurselimit => 1;
          "$to/merged": source => ["$m/none", "$m/one", "$m/two"], sourceselect => all, recurse => true, ignore => '*.bak';
          "$to/tree": source => "$to/from", recurse => true;
          "$to/tree-used": source => "$to/from", recurse => true, source_permissions => use, links => follow;
          "$to/purged": source => "$m/two", recurse => true, purge => true, ignore => ['[j-k]?.keep'];
          "$to/remote": source => "$m/two", recurse => remote, purge => true, mode => '0600';
          "$to/limited": ensure => directory, recurse => true, recurselimit => 1, purge => true, force => true;
          "$to/shallow": ensure => directory, recurse => true, recurselimit => 2, owner => daemon;
          "$to/unreplaced": ensure => directory, recurse => true, purge => true, replace => false;
          'checked': path => "$to/from/../checked", content => '100%', validate_replacement => '@@',
            validate_cmd => "/bin/sh -c 'grep -q 100% @@'";
          '/': ensure => directory;
        }"#;
    twins.apply(manifest);
    assert!(twins.same_tree("/srv/copies").contains("./merged/run f 644 root:root one/run$"));
    twins.are_settled(manifest);
}
