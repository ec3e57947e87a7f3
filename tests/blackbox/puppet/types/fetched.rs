use crate::puppet::twins::Twins;

/// Serves /srv/origin on a port of the node itself, to the user `a` if the path has a query.
const SERVER: &str = r#"
require 'socket'
server = TCPServer.new('127.0.0.1', 8099)
Process.daemon
loop do
  client = server.accept
  head = client.gets("\r\n\r\n")
  method, path, query = head.match(/(\S+) ([^ ?]+)(\?)?/).captures
  body = File.binread("/srv/origin#{path}")
  status = !query || head.include?(['a:p@ss'].pack('m0')) ? '200 OK' : '403 Forbidden'
  client.write "HTTP/1.1 #{status}\r\nContent-Length: #{body.bytesize}\r\nConnection: close\r\n\r\n"
  client.write body unless method == 'HEAD'
  client.close
rescue SystemCallError
end
"#;

#[test]
fn archives_and_checkouts_leave_what_puppet_leaves() {
    let Some(twins) = Twins::shared() else { return };
    twins.prepare(
        "mkdir -p /srv/origin/app/bin /srv/fetched; cd /srv/origin; echo one >app/bin/run
         tar -czf app.tgz --mtime=@0 --sort=name app
         cd app; git init -qb main; git add .; export GIT_AUTHOR_DATE='@0 +0000' GIT_COMMITTER_DATE='@0 +0000'
         commit='git -c user.name=a -c user.email=a@example.com commit -qam'
         $commit one; git tag v1; echo two >bin/run; $commit two; git branch other v1
         cd /srv/fetched; mkdir plain stripped flags made; chown daemon stripped; touch made/mark gone.tgz",
    );
    for host in twins.hosts() {
        host.write("/srv/origin/server.rb", SERVER);
        host.ok("cd /srv/origin; sha512sum app.tgz >sums; ruby server.rb");
    }
    let digest = twins.same("sha256sum </srv/origin/app.tgz | cut -c-64");
    let manifest = format!(
        r#"
        $to = '/srv/fetched'
        $web = 'http://127.0.0.1:8099'
        archive {{
          default: source => '/srv/origin/app.tgz', extract => true, provider => ruby;
          "$to/saved/app.tgz": extract => false, checksum => '{digest}', checksum_type => sha256;
          "$to/plain.tgz": extract_path => "$to/plain", creates => "$to/plain/app", checksum => 'abcdef';
          "$to/stripped.tgz": extract_path => "$to/stripped", cleanup => false, user => daemon, group => daemon,
            extract_command => 'tar xzf %s --strip-components=1';
          "$to/flags.tgz": extract_path => "$to/flags", creates => "$to/flags/run",
            extract_flags => {{ tar => '--strip-components=2 -xf' }};
          "$to/made.tgz": extract_path => "$to/made", creates => "$to/made/mark";
          "$to/gone.tgz": ensure => absent;
          "$to/private.tgz": source => "$web/app.tgz?private", extract => false, username => a, password => 'p@ss',
            checksum_type => sha512, checksum_url => "$web/sums";
        }}
        file {{
          "$to/pinned": ensure => file, source => "$web/app.tgz", checksum => sha256, checksum_value => '{digest}';
          "$to/downloaded": source => ["$to/none", "$web/sums"];
        }}
        vcsrepo {{
          default: ensure => present, provider => git, source => '/srv/origin/app';
          "$to/default": ;
          "$to/tag": revision => 'v1';
          "$to/latest": ensure => latest, revision => 'other';
        }}"#
    );
    twins.apply(&manifest);
    assert!(twins.same_tree("/srv/fetched").contains("./tag/bin/run f 644 root:root one$"));
    twins.same("cd /srv/fetched; for it in default tag latest; do git -C $it rev-parse HEAD --abbrev-ref HEAD; done");
    twins.are_settled(&manifest);
}
