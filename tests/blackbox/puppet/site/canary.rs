//! Sends secrets through Puppet code, and then searches all that was printed or stored for them.

use std::process::Command;

use super::{read, site, write};
use crate::support::{Run, Server};

const MARK: &str = "c4n4ry";

const HIERA: &str = "\
version: 5
hierarchy:
  - name: all
    path: common.yaml
    lookup_key: eyaml_lookup_key
    options: { pkcs7_private_key: keys/private.pem, pkcs7_public_key: keys/public.pem }
";

const CLASS: &str = r#"
class app(String $encrypted, Sensitive[String] $converted, Hash $nested) {
  $plain = $converted.unwrap
  $all = [
    $encrypted,
    $converted,
    "url://${encrypted}@db",
    "${nested}",
    $plain.upcase.downcase,
    sprintf('%s', $encrypted),
    [$encrypted, 'x'].sort.join(','),
    $encrypted.regsubst('y', 'yy'),
    $encrypted.split('-')[0],
    $encrypted[0, 6],
    if $encrypted =~ /(c.*y)/ { $1 },
    String($nested),
    $nested.map |$key, $value| { "${key}=${value}" }.join,
    app::pass($plain),
    epp('app/a', { 'value' => $encrypted }),
    epp('app/a', { 'value' => $converted }),
    inline_epp('<%= $plain %>'),
    lookup('interpolated'),
  ]
  $all.each |$n, $value| {
    file { "$ROOT/${n}": ensure => file, content => $value }
    notify { "n${n}": message => $value }
  }
  notify { "in a title: ${encrypted}": }
  app::part { $plain: }
  warning($encrypted)
  notice($plain)
}"#;

const MISTAKES: [&str; 17] = [
    "fail($secret)",
    "fail(\"a ${secret}\")",
    "file { \"/${secret}\": }",
    "file { '/a': mode => $secret }",
    "notify { [$secret, $secret]: }",
    "notify { 'a': require => Notify[$secret] }",
    "notify { 'a': tag => $secret }",
    "notify { 'a': * => { $secret => 1 } }",
    "$a = inline_epp('<% |$a| %>', { $secret => 1 })",
    "include $secret",
    "$a = Integer($secret)",
    "$a = assert_type(Integer, $secret)",
    "$a = $secret ? { 'x' => 1 }",
    "$a = lookup($secret)",
    "$a = 'x' =~ \"(${secret}\"",
    "@@notify { 'a': message => $secret }",
    "@@notify { $secret: }",
];

#[test]
fn no_secret_of_puppet_code_shows_in_any_output_log_report_or_stored_row() {
    let repo = site("include app");
    write(&repo, "modules/app/manifests/init.pp", CLASS);
    repo.write("hiera.yaml", HIERA)
        .write(
            "modules/app/manifests/part.pp",
            "define app::part() { notify { 'part': message => $title } }",
        )
        .write("modules/app/functions/pass.pp", "function app::pass($value) { \"<${value}>\" }")
        .write("modules/app/templates/a.epp", "<%- | $value | -%>password=<%= $value %>");
    repo.cm("secret keygen").run().succeeds();
    let encrypted = repo.cm("secret encrypt").run_with_input(format!("{MARK}-eyaml").as_bytes());
    let encrypted = encrypted.succeeds().stdout;
    repo.write(
        "data/common.yaml",
        format!(
            "lookup_options: {{ app::converted: {{ convert_to: Sensitive }} }}\n\
             app::converted: {MARK}-converted\napp::encrypted: {encrypted}app::nested:\n  key: {encrypted}\
             interpolated: \"<%{{lookup('app::encrypted')}}>\"\n"
        ),
    );
    let mut server = Server::start(&repo);
    let agent = server.agent("web1");
    let mut printed = vec![agent.run("--noop --diff").exits(2), agent.run("--diff").exits(2)];
    assert!((0..18).all(|n| read(&repo, &n.to_string()).contains(MARK)));
    repo.write("facts.json", "{}");
    let cm = |arguments: &str| repo.cm(&format!("{arguments} --facts facts.json")).run();
    cm("compile web1 --format puppet --show-secrets").succeeds().says(MARK);
    for command in [
        "compile web1",
        "compile web1 --format puppet",
        "lookup app::converted --node web1 --explain",
    ] {
        printed.push(cm(command).succeeds());
    }
    printed.push(repo.cm("validate").run().succeeds());
    for mistake in MISTAKES {
        repo.write("manifests/site.pp", format!("$secret = lookup('app::encrypted')\n{mistake}"));
        printed.extend([cm("compile web1").exits(2), cm("compile web1 --format puppet")]);
    }
    printed.extend([server.cm("deploy").run().succeeds(), agent.run("").exits(1)]);
    printed.push(server.cm("reports web1 --json").run().succeeds());
    server.stop();

    let leaks: Vec<_> = printed.iter().map(ToString::to_string).chain([server.log()]).collect();
    let leaks: Vec<_> = leaks
        .iter()
        .flat_map(|it| it.lines())
        .filter(|it| it.to_lowercase().contains(MARK))
        .collect();
    assert!(leaks.is_empty(), "{leaks:#?}");
    Command::new("grep").args(["-rli", MARK]).arg(server.state()).run().exits(1);
}
