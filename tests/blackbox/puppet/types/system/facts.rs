use crate::puppet::twins::Twins;

const MANIFEST: &str = r#"
$names = [puppetversion, facterversion, clientversion, root_home, service_provider, package_provider,
  is_pe, puppet_vardir, puppet_environmentpath, puppet_server, timezone, filesystems, fips_enabled,
  blockdevices]
$found = $names.map |$name| { "${name} ${facts[$name]} ${getvar($name)}\n" }
file { '/srv/facts': content => join($found) }
"#;

#[test]
fn puppet_code_finds_the_facts_of_puppet_and_stdlib() {
    let Some(twins) = Twins::shared() else { return };
    twins.prepare("ln -sf /usr/share/zoneinfo/Asia/Tokyo /etc/localtime");
    twins.apply(MANIFEST);
    twins.prepare("ln -sf /usr/share/zoneinfo/Etc/UTC /etc/localtime");
    assert!(twins.same("cat /srv/facts").contains("puppetversion 7.23.0 7.23.0\n"));
}
