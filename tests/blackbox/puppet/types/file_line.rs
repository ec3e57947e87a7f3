use crate::puppet::twins::Twins;

#[test]
fn a_line_goes_where_puppet_puts_it() {
    let Some(twins) = Twins::shared() else { return };
    let (mut script, mut manifest) = ("mkdir /srv/lines\n".to_owned(), String::new());
    for (index, (before, attributes)) in [
        ("b", "line => 'a=1'"),
        (r"a=0\na=1\n", "line => 'a=1', match => '^a='"),
        (r"a=0\na=1\na=2\n", "line => 'a=1', match => '^a=', multiple => true, replace_all_matches_not_matching_line => true"),
        (r"#a=0\na=2\n", "line => 'a=1', match => '^#?a=', multiple => 'true'"),
        (r"a=0\n", "line => 'a=1', match => '^a=', replace => false"),
        (r"b\n", "line => 'a=1', match => '^a=', append_on_no_match => false"),
        (r"b\n", "line => 'a=1', append_on_no_match => false"),
        (r"b\nb\n", "line => 'a=1', match => '^a=', after => '^b$'"),
        (r"b\nb\n", "line => 'a=1', after => 'b', multiple => true"),
        (r"Port\nx\n", r"line => 'Port 1', match => '^Port\s'"),
        (r"x\n\ny\n", "line => 'z', match => '^$'"),
        (r"<a> {x} f0\ny\n", r"line => 'z', match => '\<a\>\ {x} \h{,2}\Z'"),
        (r"a=1\na=2\n", "ensure => absent, line => 'a=1', match => '^a='"),
        (r"a=1\nb\n", r"ensure => absent, match => '^[\w-]=', match_for_absence => true"),
    ]
    .into_iter()
    .enumerate()
    {
        script += &format!("printf '{before}' >/srv/lines/{index}\n");
        manifest += &format!("file_line {{ '{index}': path => '/srv/lines/{index}', {attributes} }}\n");
    }
    twins.prepare(&script);
    twins.apply(&manifest);
    assert!(twins.same_tree("/srv/lines").contains("./1 f 644 root:root a=0$a=1$"));
    twins.are_settled(&manifest);
}
