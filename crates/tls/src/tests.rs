//! Certificates as the `openssl` command makes them, in real handshakes.

use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConnection, Connection, ServerConfig, ServerConnection};

use super::*;

/// `root NAME CN [OPTION...]` makes a self-signed certificate. `sign NAME CN ISSUER [EXTENSION...]`
/// makes a signed one, of version 1 if it has no extension.
const FUNCTIONS: &str = r#"
    new="-nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    root() { openssl req -x509 $new -days 30 -subj "/CN=$2" -keyout $1.key -out $1.crt "${@:3}"; }
    sign() {
        openssl req $new -subj "/CN=$2" -keyout $1.key -out $1.csr
        printf '%s\n' "${@:4}" >$1.ext
        openssl x509 -req -in $1.csr -CA $3.crt -CAkey $3.key -days ${days:-10} -out $1.crt \
            ${4:+-extfile $1.ext}
    }
    root ca authority
"#;

struct Files(tempfile::TempDir);

impl Files {
    fn made_by(script: &str) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let mut bash = Command::new("bash");
        let output = bash.args(["-ec", &format!("{FUNCTIONS}{script}")]).current_dir(&dir).output();
        assert!(output.as_ref().unwrap().status.success(), "{output:?}");
        Self(dir)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    fn identity(&self, name: &str) -> Result<ClientCertificate, Error> {
        ClientCertificate::from_pem(
            &self.read(&format!("{name}.crt")),
            &self.read(&format!("{name}.key")),
        )
    }

    fn trust(&self, name: &str) -> Trust {
        Trust::from_pem(&self.read(&format!("{name}.crt"))).unwrap()
    }

    /// Gives "ok", or the client's error.
    fn connect(&self, server: &str, trusted: &str, host: &str) -> String {
        handshake(self.identity(server).unwrap().0, Check::like_curl(self.trust(trusted)), host)
    }
}

/// Gives "ok", or the client's error, which must be the same in both versions of TLS.
fn handshake(key: Arc<CertifiedKey>, check: Check, host: &str) -> String {
    let [old, new] = [&TLS12, &TLS13].map(|version| {
        let server = ServerConfig::builder_with_provider(default_provider().into())
            .with_protocol_versions(&[version])
            .unwrap()
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(key.clone())));
        let client = client_config(check.clone(), None).unwrap();
        let client = ClientConnection::new(client.into(), name(host)).unwrap();
        let mut client = Connection::from(client);
        let mut server = Connection::from(ServerConnection::new(server.into()).unwrap());
        while client.is_handshaking() {
            deliver(&mut client, &mut server).unwrap();
            if let Err(error) = deliver(&mut server, &mut client) {
                return error.to_string();
            }
        }
        "ok".to_owned()
    });
    assert_eq!(old, new);
    new
}

fn deliver(from: &mut Connection, to: &mut Connection) -> Result<(), rustls::Error> {
    let mut records = Vec::new();
    while from.wants_write() {
        from.write_tls(&mut records).unwrap();
    }
    let mut rest = records.as_slice();
    while !rest.is_empty() {
        to.read_tls(&mut rest).unwrap();
        to.process_new_packets()?;
    }
    Ok(())
}

fn name(text: &str) -> ServerName<'static> {
    text.to_owned().try_into().unwrap()
}

#[test]
fn everyday_certificates_are_accepted_for_their_own_name_and_from_their_own_issuer() {
    let files = Files::made_by(
        "root selfsigned db.test -addext subjectAltName=DNS:db.test
         root manual db.test
         root sha1 db.test -sha1
         sign old db.test ca
         sign marked x ca basicConstraints=critical,CA:TRUE subjectAltName=DNS:db.test
         sign anything db.test ca extendedKeyUsage=anyExtendedKeyUsage
         sign policy x ca certificatePolicies=critical,1.2.3.4 subjectAltName=DNS:db.test
         sign middle middle ca basicConstraints=CA:TRUE certificatePolicies=critical,1.2.3.4
         sign far db.test middle; cat middle.crt >>far.crt
         (printf '\\xef\\xbb\\xbf'; sed 's/$/\\r/' ca.crt) >windows.crt
         openssl req $new -subj /CN=old -keyout oldca.key | openssl x509 -req -key oldca.key -out oldca.crt
         sign ofold db.test oldca; cat oldca.crt >>ofold.crt
         root other authority; root twin db.test",
    );
    for (server, trusted) in [
        ("selfsigned", "selfsigned"),
        ("manual", "manual"),
        ("sha1", "sha1"),
        ("old", "ca"),
        ("old", "old"),
        ("old", "windows"),
        ("marked", "ca"),
        ("policy", "ca"),
        ("anything", "ca"),
        ("far", "ca"),
        ("far", "middle"),
        ("ofold", "oldca"),
    ] {
        assert_eq!(files.connect(server, trusted, "db.test"), "ok", "{server} from {trusted}");
        let misnamed = files.connect(server, trusted, "web.test");
        assert!(misnamed.contains("not valid for name"), "{server}: {misnamed}");
        // Each of these has the subject of a real issuer, and another key.
        for stranger in ["other", "twin"] {
            let refusal = files.connect(server, stranger, "db.test");
            assert!(refusal.starts_with("invalid peer certificate"), "{server}: {refusal}");
        }
    }
}

#[test]
fn a_ca_signs_only_what_its_own_certificate_allows() {
    let files = Files::made_by(
        "below() { sign $1 db.test $2; cat $2.crt >>$1.crt; }
         sign unsigning a ca basicConstraints=CA:TRUE keyUsage=digitalSignature; below one unsigning
         sign mailing b ca basicConstraints=CA:TRUE extendedKeyUsage=emailProtection; below two mailing
         sign short c ca basicConstraints=CA:TRUE,pathlen:0; sign direct db.test short
         sign middle d short basicConstraints=CA:TRUE; below three middle
         root coding e -addext extendedKeyUsage=codeSigning; sign four db.test coding",
    );
    assert_eq!(files.connect("direct", "short", "db.test"), "ok");
    for (server, trusted) in [("one", "ca"), ("two", "ca"), ("three", "short"), ("four", "coding")]
    {
        let refusal = files.connect(server, trusted, "db.test");
        assert!(refusal.starts_with("invalid peer certificate"), "{server}: {refusal}");
    }
}

#[test]
fn a_common_name_counts_only_where_the_other_tool_takes_it() {
    let files = Files::made_by(
        "sign bare db.test ca; sign address 192.0.2.1 ca; sign wild '*.db.test' ca
         sign named db.test ca subjectAltName=DNS:other.test
         sign numbered db.test ca subjectAltName=IP:192.0.2.9
         sign misnumbered 192.0.2.1 ca subjectAltName=IP:192.0.2.9
         sign mailed db.test ca subjectAltName=email:app@db.test
         sign spelled x ca subjectAltName=DNS:192.0.2.1",
    );
    for (server, host, expected) in [
        ("bare", "DB.test", [true, true, false]),
        ("address", "192.0.2.1", [true, true, false]),
        ("address", "192.0.2.2", [false; 3]),
        ("wild", "a.db.test", [true, true, false]),
        ("wild", "a.b.db.test", [false; 3]),
        ("named", "db.test", [false; 3]),
        ("named", "other.test", [true; 3]),
        ("numbered", "db.test", [false, true, false]),
        ("misnumbered", "192.0.2.1", [false; 3]),
        ("mailed", "db.test", [true, true, false]),
        ("spelled", "192.0.2.1", [false, true, false]),
    ] {
        let accepted = [Names::LikeCurl, Names::LikePsql, Names::LikeKubectl].map(|names| {
            let check = Check::Full { trust: files.trust("ca"), names, alias: None };
            handshake(files.identity(server).unwrap().0, check, host) == "ok"
        });
        assert_eq!(accepted, expected, "{server} as {host}");
    }
}

#[test]
fn a_certificate_cannot_do_more_than_its_issuer_allowed() {
    let files = Files::made_by(
        "sign leaf leaf.test ca basicConstraints=CA:FALSE; sign old old.test ca
         sign byleaf db.test leaf; cat leaf.crt >>byleaf.crt
         sign byold db.test old; cat old.crt >>byold.crt
         root narrow narrow -addext 'nameConstraints=critical,permitted;DNS:shop.test'
         sign inside db.shop.test narrow; sign outside db.test narrow
         sign client db.test ca extendedKeyUsage=clientAuth
         root signer db.test -addext keyUsage=keyCertSign
         root own own.test -config /dev/null -addext subjectAltName=DNS:own.test
         sign byown db.test own
         root server server.test -addext keyUsage=digitalSignature; sign byserver db.test server
         sign unknown db.test ca 1.2.3.4=critical,ASN1:NULL",
    );
    assert_eq!(files.connect("inside", "narrow", "db.shop.test"), "ok");
    for (server, trusted, expected) in [
        ("byleaf", "ca", "EndEntityUsedAsCa"),
        ("byleaf", "leaf", "invalid peer certificate"),
        ("byold", "ca", "invalid peer certificate"),
        ("byold", "old", "invalid peer certificate"),
        ("byown", "own", "UnknownIssuer"),
        ("byserver", "server", "UnknownIssuer"),
        ("outside", "narrow", "NameConstraintViolation"),
        ("client", "ca", "InvalidPurpose"),
        ("client", "client", "InvalidPurpose"),
        ("signer", "signer", "InvalidPurpose"),
        ("unknown", "ca", "CriticalExtension"),
    ] {
        let refusal = files.connect(server, trusted, "db.test");
        assert!(refusal.contains(expected), "{server} from {trusted}: {refusal}");
    }
}

#[test]
fn every_certificate_of_the_chain_must_be_within_its_period() {
    let files = Files::made_by(
        "root own db.test; sign old db.test ca; days=90 sign outliving db.test ca
         sign middle middle ca basicConstraints=CA:TRUE
         days=90 sign far db.test middle; cat middle.crt >>far.crt",
    );
    for (server, trusted, days, expected) in [
        ("own", "own", 31, "\"CN=db.test\" has expired"),
        ("own", "own", -1, "is not valid yet"),
        ("old", "ca", 11, "\"CN=db.test\" has expired"),
        ("outliving", "ca", 31, "\"CN=authority\" has expired"),
        ("far", "ca", 11, "certificate expired"),
    ] {
        let then = UnixTime::now().as_secs().saturating_add_signed(days * 86_400);
        let then = UnixTime::since_unix_epoch(Duration::from_secs(then));
        let chain = &files.identity(server).unwrap().0.cert;
        let algorithms = default_provider().signature_verification_algorithms;
        for check in [Check::like_curl(files.trust(trusted)), Check::Issuer(files.trust(trusted))] {
            let verifier = verifier::Verifier { check, algorithms };
            let at = |now| {
                verifier.verify_server_cert(&chain[0], &chain[1..], &name("db.test"), &[], now)
            };
            at(UnixTime::now()).unwrap();
            let refusal = at(then).unwrap_err().to_string();
            assert!(refusal.contains(expected), "{server}: {refusal}");
        }
    }
}

#[test]
fn a_changed_certificate_or_one_without_its_key_is_refused() {
    let files = Files::made_by(
        "sign old db.test ca; sign thief db.test ca
         sign middle middle ca basicConstraints=CA:TRUE certificatePolicies=critical,1.2.3.4
         sign far db.test middle; cat middle.crt >>far.crt",
    );
    let (real, thief) = (files.identity("old").unwrap().0, files.identity("thief").unwrap().0);
    let check = Check::like_curl(files.trust("ca"));
    let stolen = Arc::new(CertifiedKey::new(real.cert.clone(), thief.key.clone()));
    for check in [check.clone(), Check::like_curl(files.trust("old")), Check::Nothing] {
        assert!(handshake(stolen.clone(), check, "db.test").contains("BadSignature"));
    }
    let algorithms = default_provider().signature_verification_algorithms;
    let verifier = verifier::Verifier { check: Check::Issuer(files.trust("ca")), algorithms };
    let verify = |chain: &[CertificateDer]| {
        verifier.verify_server_cert(&chain[0], &chain[1..], &name("x"), &[], UnixTime::now())
    };
    let chain = &files.identity("far").unwrap().0.cert;
    verify(chain).unwrap();
    for (place, certificate) in chain.iter().enumerate() {
        for index in 0..certificate.len() {
            let (mut bytes, mut changed) = (certificate.to_vec(), chain.clone());
            bytes[index] ^= 1;
            changed[place] = bytes.into();
            assert!(verify(&changed).is_err(), "byte {index} of certificate {place}");
        }
    }
}

#[test]
fn an_alias_replaces_the_name_of_its_own_host_alone() {
    let files = Files::made_by("sign api x ca subjectAltName=DNS:api.test,DNS:real.test");
    for (from, to, host, is_accepted) in [
        ("192.0.2.1", "api.test", "192.0.2.1", true),
        ("192.0.2.1", "api.test", "proxy.test", false),
        ("real.test", "wrong.test", "real.test", false),
    ] {
        let alias = Some(Alias { host: name(from), name: name(to) });
        let check = Check::Full { trust: files.trust("ca"), names: Names::LikeKubectl, alias };
        assert_eq!(handshake(files.identity("api").unwrap().0, check, host) == "ok", is_accepted);
    }
}

#[test]
fn keys_are_read_in_every_usual_format() {
    let files = Files::made_by(
        "openssl genrsa -traditional -out pkcs1.key 2048
         openssl pkey -in pkcs1.key -out pkcs8.key
         openssl ecparam -genkey -name secp384r1 -out sec1.key
         openssl ecparam -genkey -name secp521r1 -out p521.key
         openssl genpkey -algorithm ed25519 -out edwards.key
         for it in pkcs1 pkcs8 sec1 p521 edwards; do
             openssl req -new -key $it.key -subj /CN=db.test |
                 openssl x509 -req -CA ca.crt -CAkey ca.key -out $it.crt
         done
         openssl pkey -in ca.key -aes256 -passout pass:word -out locked.key; cp ca.crt locked.crt
         cp ca.crt mixed.crt; cp sec1.key mixed.key",
    );
    for format in ["pkcs1", "pkcs8", "sec1", "p521", "edwards"] {
        assert_eq!(files.connect(format, "ca", "db.test"), "ok", "{format}");
    }
    assert!(matches!(files.identity("locked"), Err(Error::BadKey)));
    assert!(matches!(files.identity("mixed"), Err(Error::OtherKey)));
    assert!(matches!(Trust::from_pem(&files.read("ca.key")), Err(Error::NoCertificate)));
}
