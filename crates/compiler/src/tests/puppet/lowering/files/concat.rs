use serde_json::json;

use super::repo;

#[test]
fn each_language_adds_fragments_to_the_files_of_the_other() {
    let site = "include app
        concat_file { 'puppet': path => '/p', order => alpha }
        concat_fragment { 'a': target => '/p', order => 9, content => 'a'; 'b': target => 'yaml', order => 9, content => 'b' }";
    let yaml = "resources:
  - { concat: yaml, path: /y }
  - { fragment: c, target: puppet, content: c }
  - { fragment: d, target: /y, content: d }";
    let attributes = repo(site).file("site.yaml", "puppet: {}").manifest("app", yaml).attributes();
    assert_eq!([&attributes[0]["content"], &attributes[1]["content"]], ["bd", "ca"]);
}

#[test]
fn the_edges_of_a_fragment_pass_through_it_and_leave_its_file_alone() {
    let site = "define part() { concat_fragment { $title: target => '/a', content => '' } }
        concat_file { '/a': }
        notify { 'first': } ~> part { 'x': } ~> notify { 'last': }";
    assert_eq!(repo(site).edges(), ["first -Order-> last"]);
}

#[test]
fn a_fragment_without_a_concat_is_left_out_with_a_warning() {
    let warnings = repo("concat_fragment { 'a': target => '/a', content => '' }").warnings();
    assert!(warnings.contains("is no concat of this node"), "{warnings}");
}

#[test]
fn a_file_that_would_be_empty_can_be_unwanted() {
    let attributes = repo("concat_file { '/a': create_empty_file => false }").attributes();
    assert_eq!(attributes, json!([{"ensure": "absent", "keep_other_kinds": true}]));
}

#[test]
fn documents_that_disagree_are_an_error_that_shows_no_secret() {
    let site = |second: &str| {
        repo(&format!(
            "concat_file {{ '/a': format => yaml }}
             concat_fragment {{ default: target => '/a'; 'a': content => 'key: 1'; 'b': content => {second} }}"
        ))
    };
    site("'key: 2'").fails(&["Fragment[b] cannot be merged as yaml", "another value"]);
    site("'[1]'").fails(&["must all be hashes"]);
    assert!(!site("Sensitive('key: 2')").fails(&["cannot be merged"]).contains("another value"));
}

#[test]
fn a_secret_fragment_beside_a_file_of_the_node_stays_secret() {
    let site = "concat_file { '/a': }
        concat_fragment { default: target => '/a'; 'a': source => '/b'; 'b': content => Sensitive('x') }";
    assert_eq!(repo(site).attributes()[0]["content_parts"], "[redacted]");
}
