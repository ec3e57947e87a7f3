//! Sends secrets of every origin through every command, and then searches all that was printed or
//! stored for them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Output, Repo, Run, Server};

const MARK: &str = "c4n4ry";
/// `MARK` in base64 at each of the three offsets, without the characters that its neighbours change.
const ENCODED: [&str; 3] = ["YzRuNHJ5", "M0bjRye", "jNG40cn"];

const HIERA: &str = "\
version: 5
defaults: { datadir: hieradata }
hierarchy:
  - name: all
    path: common.yaml
    lookup_key: eyaml_lookup_key
    options: { pkcs7_private_key: keys/private.pem, pkcs7_public_key: keys/public.pem }
";

const MANIFEST: &str = r#"
params:
  encrypted: {}
  converted: {}
  typed: { type: "Sensitive[String]" }
  tls: { merge: deep }
  url: {}
let:
  all: ["{{ encrypted }}", "{{ converted }}", "{{ typed }}", "{{ tls.key }}", "{{ url }}"]
resources:
  - file: $ROOT/plain{{ n }}
    for: n in range(all | length)
    content: "{{ all[n] }}"
  - file: $ROOT/derived
    template: derived.j2
  - notice: shown
    message: "{{ all | join }}"
  - fragment: part
    target: $ROOT/joined
    content: "{{ encrypted }}"
  - concat: $ROOT/joined
  - file_line: line
    path: $ROOT/edited
    match: ^password=
    line: password={{ encrypted }}
  - exec: fails
    command: [sh, -c, "cat; echo $VALUE | base64; exit 1"]
    stdin: "{{ all | join }}"
    environment: { VALUE: "{{ typed }}" }
    logoutput: true
  - file: $ROOT/rejected
    content: "{{ converted }}"
    validate_cmd: cat % >&2; false
"#;

struct Site {
    repo: Repo,
    printed: Vec<Output>,
}

impl Site {
    fn new() -> Self {
        let repo = Repo::with("[]");
        repo.write("hiera.yaml", HIERA).write(
            "modules/site/templates/derived.j2",
            "{{ all | to_json | base64 }}\n{{ tls | to_yaml }}",
        );
        repo.cm("secret keygen").run().succeeds();
        fs::write(repo.root().join("edited"), "user=app\n").unwrap();
        let site = Self { repo, printed: Vec::new() };
        site.manifest("");
        site.data(1);
        site
    }

    fn manifest(&self, more: &str) {
        let text = format!("{MANIFEST}{more}").replace("$ROOT", self.repo.root().to_str().unwrap());
        self.repo.write("modules/site/manifests/init.yaml", text);
    }

    fn data(&self, round: u32) {
        let plain = format!("{MARK}-eyaml-{round}");
        let encrypted =
            self.repo.cm("secret encrypt").run_with_input(plain.as_bytes()).succeeds().stdout;
        let begin = format!("-----BEGIN {}-----", "PRIVATE KEY");
        self.repo.write(
            "hieradata/common.yaml",
            format!(
                "classes: [site]\nlookup_options:\n  site::converted: {{ convert_to: Sensitive }}\n\
                 site::encrypted: {encrypted}site::converted: {MARK}-converted-{round}\n\
                 site::typed: {MARK}-typed-{round}\n\
                 site::tls:\n  port: 443\n  key: |\n    {begin}\n    {MARK}-pem-{round}\n\
                 site::url: \"db://app:%{{lookup('site::encrypted')}}@db\"\n"
            ),
        );
    }

    #[track_caller]
    fn keep(&mut self, output: Output, code: i32) {
        self.printed.push(output.exits(code));
    }

    #[track_caller]
    fn cm(&mut self, arguments: &str, code: i32) {
        self.keep(self.repo.cm(arguments).run(), code);
    }

    /// Returns digests of the managed files, against which somebody could check a guessed secret.
    fn digests(&self) -> Vec<String> {
        let sums = Command::new("sha256sum").args(files(&self.repo.root())).run().succeeds().stdout;
        sums.lines().map(|line| line[..16].to_owned()).collect()
    }
}

fn files(dir: &Path) -> Vec<PathBuf> {
    let found = Command::new("find").arg(dir).args(["-type", "f"]).run().succeeds().stdout;
    found.lines().map(PathBuf::from).collect()
}

fn read(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned()
}

#[test]
fn no_secret_shows_in_any_output_log_report_or_stored_row() {
    let mut site = Site::new();
    let mut server = Server::start(&site.repo);
    let agent = server.agent("web1");
    let mut needles: Vec<String> = ENCODED.into_iter().chain([MARK]).map(String::from).collect();

    // The files are made, and then changed, so that there are old values and backups too.
    for round in [1, 2] {
        site.data(round);
        site.keep(server.cm("deploy").run(), 0);
        site.keep(agent.run("--noop --diff"), 2);
        site.keep(site.repo.apply("--noop --diff --json"), 2);
        site.keep(agent.run("--diff"), 6);
        needles.extend(site.digests());
    }
    let delivered = (0..5).map(|n| read(&site.repo.root().join(format!("plain{n}"))));
    assert_eq!(delivered.filter(|text| text.contains(MARK)).count(), 5);
    site.repo.cm("compile web1 --show-secrets").run().succeeds().says(MARK);

    site.cm("compile web1", 0);
    site.cm("validate", 0);
    for key in ["encrypted", "converted", "typed", "tls", "url"] {
        for flags in ["", "--explain", "--render-as json", "--render-as s --merge deep"] {
            site.cm(&format!("lookup site::{key} --node web1 {flags}"), 0);
        }
    }
    site.keep(agent.command("status").run(), 0);
    site.keep(agent.command("backups").run(), 0);

    for mistake in [
        "{ notice: '{{ typed }}' }",
        "{ file: /a, mode: '{{ typed }}' }",
        "{ notice: '{{ fail(url) }}' }",
    ] {
        site.manifest(&format!("  - {mistake}\n"));
        site.keep(server.cm("deploy").run(), 0);
        site.keep(agent.run(""), 1);
        site.cm("compile web1", 2);
    }
    site.repo.write("hieradata/common.yaml", format!("site::typed: {MARK}: broken"));
    site.keep(server.cm("deploy").run(), 2);
    site.cm("validate", 2);
    for listing in ["nodes", "nodes --json", "reports web1", "reports web1 --json"] {
        site.keep(server.cm(listing).run(), 0);
    }
    server.stop();

    let stored =
        files(&server.state()).into_iter().map(|path| (path.display().to_string(), read(&path)));
    let printed = site.printed.iter().map(|output| (output.to_string(), output.to_string()));
    for (place, text) in printed.chain(stored).chain([("the server's log".into(), server.log())]) {
        let found = needles.iter().find(|needle| text.contains(*needle));
        assert_eq!(found, None, "in {place}");
    }
    // The agent keeps its catalog and backups, for root alone.
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let holders: Vec<_> =
        files(&agent.state()).into_iter().filter(|it| read(it).contains(MARK)).collect();
    assert!(!holders.is_empty() && holders.iter().all(|path| mode(path) == 0o600), "{holders:?}");
    assert_eq!(mode(&agent.state()), 0o700);
}
