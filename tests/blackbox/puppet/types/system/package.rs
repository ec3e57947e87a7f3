use super::agree_on;
use crate::puppet::twins::Twins;

/// A repository of small packages, some of which are installed.
const USED_HOST: &str = r#"
mkdir /srv/debs; cd /srv/debs
build() {
  mkdir -p tree/DEBIAN tree/etc; echo $2 >tree/etc/$1.conf; echo /etc/$1.conf >tree/DEBIAN/conffiles
  printf "Package: $1\nVersion: $2\nArchitecture: all\nMaintainer: a\nDescription: a\n$3" >tree/DEBIAN/control
  dpkg-deb -Znone -b tree $1_$2.deb >/dev/null
  { cat tree/DEBIAN/control; printf "Filename: ./$1_$2.deb\nSize: $(stat -c %s $1_$2.deb)\nSHA256: $(sha256sum <$1_$2.deb | cut -c-64)\n\n"; } >>Packages
  rm -r tree
}
for version in 1 2 3; do build t-range $version; done
for version in 1 2; do build t-keep $version; build t-replace $version; done
build t-library 1; build t-rival 1; build t-real 1; build t-file 1
build t-app 1 'Depends: t-library\nConflicts: t-rival\nProvides: t-real\n'
echo 'deb [trusted=yes] file:/srv/debs ./' >/etc/apt/sources.list.d/t.list
apt-get -qq update -oDir::Etc::SourceList=sources.list.d/t.list -oDir::Etc::SourceParts=- -oAPT::Get::List-Cleanup=0
dpkg -i t-keep_1.deb t-replace_1.deb t-rival_1.deb
echo mine | tee /etc/t-keep.conf /etc/t-replace.conf
echo 't-range t-range/name string ada' >answers
"#;

const MANIFEST: &str = r#"
package { 't-app': } -> package { ['t-library', 't-real']: ensure => installed }
package {
  't-range': ensure => '>=1 <3', responsefile => '/srv/debs/answers', mark => hold;
  't-keep': ensure => latest, install_options => ['--no-install-recommends', {'-o' => 'A::B=c'}];
  't-replace': ensure => '2', configfiles => replace;
  'from a file': name => 't-file', provider => dpkg, source => '/srv/debs/t-file_1.deb';
  't-never': ensure => purged;
}
"#;

#[test]
fn packages_end_up_as_puppet_leaves_them() {
    let Some(twins) = Twins::shared() else { return };
    twins.prepare(USED_HOST);
    agree_on(&twins, MANIFEST);
    let found = twins.same(
        "dpkg-query -Wf '${Package} ${Version} ${Status}\\n' 't-*'; apt-mark showauto 't-*'
         grep . /etc/t-*.conf; debconf-show t-range",
    );
    assert!(found.contains("t-range 2 hold") && found.contains("name: ada"), "{found}");
}
