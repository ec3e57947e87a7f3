//! The `certificate` type and the named CAs. What they write is judged by `openssl`.

mod authorities;
pub mod etcd;
mod issuing;
mod policy;

use std::fs;
use std::process::Command;

use crate::support::{Agent, Output, Repo, Run, Server};

const POLICY: &str = r#"
certificate_authorities:
  web:
    - match: '^web\d$'
      names: ["%{trusted.certname}", "*.example.com", 127.0.0.0/8]
      usage: [server, client]
      max_lifetime: 100d
    - { match: '^app\d$', names: "%{trusted.certname}", usage: client }
"#;

/// A server whose nodes all get one certificate, and a command that it refreshes.
struct Fleet {
    repo: Repo,
    server: Server,
}

impl Fleet {
    fn with(attributes: &str) -> Self {
        let repo = Repo::with(&Self::resources(attributes));
        repo.write("site.yaml", POLICY);
        Self { server: Server::start(&repo), repo }
    }

    fn resources(attributes: &str) -> String {
        let dir = "$ROOT/{{ trusted.certname }}";
        format!(
            r#"- {{ file: "{dir}", ensure: directory }}
- {{ certificate: "{dir}/crt", key: "{dir}/key", ca: web, ca_file: "{dir}/ca",
    notify: 'Exec[reload]', {attributes} }}
- {{ exec: reload, command: "echo >>{dir}/reloads", refreshonly: true }}"#
        )
    }

    fn declare(&self, attributes: &str) {
        self.repo.resources(&Self::resources(attributes));
        self.server.deploy();
    }

    /// A node that has its certificate.
    fn node(&self, name: &str) -> Agent {
        let agent = self.server.agent(name);
        agent.run("").exits(2);
        agent
    }

    fn path(&self, file: &str) -> String {
        self.repo.root().join(file).to_str().unwrap().to_owned()
    }

    #[track_caller]
    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    /// Runs a script beside the nodes' directories.
    #[track_caller]
    fn sh(&self, script: &str) -> Output {
        Command::new("bash").args(["-ec", script]).current_dir(self.repo.root()).run()
    }

    /// Runs `cm certificate` in the directory that holds the nodes' directories.
    #[track_caller]
    fn cm(&self, arguments: &str) -> Output {
        self.server.cm(&format!("certificate {arguments}")).current_dir(self.repo.root()).run()
    }

    /// Asserts that `node` has a certificate for its key, and that `peer` trusts it.
    #[track_caller]
    fn assert_trusts(&self, peer: &str, node: &str) {
        self.sh(&format!(
            "openssl verify -x509_strict -CAfile {peer}/ca -untrusted {node}/crt {node}/crt
             diff <(openssl x509 -in {node}/crt -noout -pubkey) <(openssl pkey -in {node}/key -pubout)"
        ))
        .succeeds();
    }
}

/// Makes NAME.crt and NAME.key. `key` is what `openssl req -newkey` takes.
fn make_ca(name: &str, key: &str, flags: &str) -> String {
    format!(
        "openssl req -config /dev/null -x509 -noenc -newkey {key} -keyout {name}.key \
         -out {name}.crt -subj '/O=Example/CN={name}' -days 400 \
         -addext basicConstraints=critical,CA:true -addext keyUsage=critical,keyCertSign \
         -addext subjectKeyIdentifier=hash {flags}\n"
    )
}

const P256: &str = "ec -pkeyopt ec_paramgen_curve:P-256";
