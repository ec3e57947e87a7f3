//! Nodes that come from a Puppet site. Its files are made here with openssl, in Puppet's form: a
//! root, a signing CA below it, and RSA keys in PKCS #1.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use super::{NOTHING, fingerprint, openssl};
use crate::support::{Connection, Output, Repo, Run, Server};

const CONFIG: &str = "
[ca]
default_ca = site
[site]
database = index.txt
crlnumber = crl_number
default_md = sha256
crl_extensions = crl
[crl]
authorityKeyIdentifier = keyid:always
[authority]
basicConstraints = critical, CA:TRUE
keyUsage = critical, keyCertSign, cRLSign
[node]
basicConstraints = critical, CA:FALSE
keyUsage = critical, digitalSignature, keyEncipherment
extendedKeyUsage = critical, serverAuth, clientAuth
1.3.6.1.4.1.34380.1.1.13 = ASN1:UTF8String:web
1.3.6.1.4.1.34380.1.1.4 = ASN1:UTF8String:hunter2
";
const AS_THE_CA: &str = "ca -config openssl.cnf -cert certs/ca.pem -keyfile private_keys/ca.pem";

struct PuppetSite(PathBuf);

impl PuppetSite {
    fn new(dir: PathBuf) -> Self {
        for folder in ["certs", "private_keys"] {
            fs::create_dir_all(dir.join(folder)).unwrap();
        }
        for (file, text) in [("openssl.cnf", CONFIG), ("index.txt", ""), ("crl_number", "01\n")] {
            fs::write(dir.join(file), text).unwrap();
        }
        let site = Self(dir);
        site.issue("root", "authority", "-signkey private_keys/root.pem");
        site.issue("ca", "authority", "-CA certs/root.pem -CAkey private_keys/root.pem");
        let bundle = site.read("certs/ca.pem") + &site.read("certs/root.pem");
        fs::write(site.0.join("ca_crt.pem"), bundle).unwrap();
        site.publish_crl("-crldays 30");
        site
    }

    fn openssl(&self, arguments: &str) {
        openssl(&self.0, arguments).succeeds();
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.0.join(file)).unwrap()
    }

    fn issue(&self, name: &str, kind: &str, signer: &str) {
        self.openssl(&format!("genrsa -traditional -out private_keys/{name}.pem 2048"));
        self.openssl(&format!("req -new -key private_keys/{name}.pem -subj /CN={name} -out csr"));
        self.openssl(&format!(
            "x509 -req -in csr {signer} -extfile openssl.cnf -extensions {kind} -out certs/{name}.pem"
        ));
    }

    fn node(&self, name: &str) {
        self.issue(name, "node", "-CA certs/ca.pem -CAkey private_keys/ca.pem");
    }

    fn publish_crl(&self, flags: &str) {
        self.openssl(&format!("{AS_THE_CA} -gencrl {flags} -out ca_crl.pem"));
    }

    fn enrol(&self, server: &Server, name: &str) -> Output {
        let flags = format!("--certname {name} --ca-fingerprint {}", fingerprint(server));
        server.stranger().command(&flags).arg("--puppet-ssl-dir").arg(&self.0).run()
    }
}

#[test]
fn a_puppet_certificate_proves_a_name_once_and_opens_nothing_else() {
    let repo = Repo::with(NOTHING);
    let [site, other] = ["site", "other"].map(|name| PuppetSite::new(repo.root().join(name)));
    ["web1", "web2", "web3"].into_iter().for_each(|name| site.node(name));
    other.node("web4");
    let mut server = Server::start(&repo);
    site.enrol(&server, "web1").exits(1).says("this server knows no Puppet CA");

    let setting = |crl: &str| json!({"puppet_ca": {"certificate": site.0.join("ca_crt.pem"), "crl": site.0.join(crl)}});
    server.stop();
    server.settings(&setting("ca_crt.pem").to_string());
    server.command().run().exits(1).says("cannot read Puppet's CRL");
    server.settings(&setting("ca_crl.pem").to_string());
    server.restart();
    site.enrol(&server, "web1").succeeds();
    assert_eq!(server.node("web1")["labels"], json!({"pp_role": "web"}));
    server.cm("audit --subject web1").run().says("with its Puppet certificate");

    let identity = site.read("certs/web1.pem") + &site.read("private_keys/web1.pem");
    assert!(Connection::open(&server, Some(&identity)).try_ask("POST /v1/catalog", "").is_err());
    site.enrol(&server, "web1").exits(1).says("already enrolled with another key");
    server.cm("ca revoke web1").run().succeeds();
    site.enrol(&server, "web1").exits(1).says("Puppet's word is not enough");

    other.enrol(&server, "web4").exits(1).says("it is not from the CA");
    site.enrol(&server, "db1").exits(1).says("Puppet has no");
    let copy = |from: &str, to: &str| fs::copy(site.0.join(from), site.0.join(to)).unwrap();
    copy("certs/web2.pem", "certs/db1.pem");
    copy("private_keys/web2.pem", "private_keys/db1.pem");
    site.enrol(&server, "db1").exits(1).says("it is not that of db1");
    copy("private_keys/web1.pem", "private_keys/web3.pem");
    site.enrol(&server, "web3").exits(1).says("not signed with its key");

    site.publish_crl("-crl_lastupdate 20200101000000Z -crl_nextupdate 20200201000000Z");
    site.enrol(&server, "web2").exits(1).says("is out of date");
    site.openssl(&format!("{AS_THE_CA} -revoke certs/web2.pem"));
    site.publish_crl("-crldays 30");
    site.enrol(&server, "web2").exits(1).says("Puppet's CRL revokes it");
    assert_eq!(server.cm("nodes --json").run().json().as_array().unwrap().len(), 1);
}
