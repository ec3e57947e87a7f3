use crate::puppet::twins::Twins;
use crate::support::lab::REPO;

#[test]
fn a_concat_has_the_bytes_that_puppet_gives_it() {
    let Some(twins) = Twins::shared() else { return };
    twins.prepare(&format!(
        "mkdir -p {REPO}/modules/parts/files /srv/concat; printf module >{REPO}/modules/parts/files/a
         cd /srv/concat; printf local >local; echo old >gone; echo old >kept"
    ));
    let manifest = r#"
        $to = '/srv/concat'
        concat {
          "$to/alpha": warn => true, ensure_newline => true, mode => '0600';
          'numeric': path => "$to/numeric", order => numeric;
          "$to/empty": ;
          "$to/gone": ensure => absent;
          "$to/kept": replace => false, owner => daemon;
          "$to/sources": ensure_newline => true;
          "$to/yaml": format => yaml, force => true;
          "$to/json": format => 'json-pretty';
          "$to/array": format => 'json-array';
        }
        ['9', '10', '50-ssh', '05', 100].each |$order| {
          concat::fragment { "alpha $order": target => "$to/alpha", order => $order, content => "$order" }
        }
        [['9', 10], ['10', 10], ['3', '2']].each |$it| {
          concat::fragment { $it[0]: target => "$to/numeric", order => $it[1], content => "${it[0]}," }
        }
        ['yaml', 'json', 'array'].each |$name| {
          concat::fragment {
            "$name 1": target => "$to/$name", content => '{"a": {"b": [1, 2], "c": "yes"}}';
            "$name 2": target => "$to/$name", content => '{"a": {"b": [2, 3]}, "d": null}';
          }
        }
        concat::fragment {
          'conflict': target => "$to/yaml", content => 'a: {c: other}', order => 20;
          'blank': target => "$to/alpha", content => '';
          'by title': target => 'numeric', content => 'last', order => 11;
          'unused': target => "$to/gone", content => 'x';
          'unwritten': target => "$to/kept", content => 'x';
          'astray': target => "$to/nowhere", content => 'x';
          's1': target => "$to/sources", source => ["$to/none", 'puppet:///modules/parts/a'];
          's2': target => "$to/sources", source => "$to/local";
          's3': target => "$to/sources", content => 'text';
        }
        concat_file { 'tagged': path => "$to/tagged", tag => 'mine' }
        concat_fragment { 'by tag': tag => 'mine', content => 'tagged' }"#;
    twins.apply(manifest);
    assert!(twins.same_tree("/srv/concat").contains("module$local$text$"));
    twins.are_settled(manifest);
}
