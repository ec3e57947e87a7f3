//! The nodes: their identities and their facts.

use std::cell::Cell;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use cm_api::{EnrolRequest, Issued};
use cm_catalog::{Digest, Facts};
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::Client;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};

use crate::Result;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    server: String,
    #[arg(long)]
    ca: PathBuf,
    /// The directory of NODE.pem (a certificate and its key) and NODE.digest (its last catalog's)
    #[arg(long)]
    identities: PathBuf,
    /// The directory of NODE.json, whose facts override the host's
    #[arg(long)]
    facts: PathBuf,
    /// The facts of a real host, so that requests have a real size
    #[arg(long)]
    host_facts: PathBuf,
    #[arg(long)]
    nodes: usize,
}

pub struct Fleet {
    pub args: Args,
    pub nodes: Vec<Node>,
    /// The members of a JSON object, without its braces.
    host_facts: String,
}

pub struct Node {
    pub name: String,
    pub catalog: Cell<Option<Digest>>,
    own_facts: Facts,
    tls: ClientConfig,
}

impl Args {
    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.server)
    }

    pub fn anonymous(&self) -> Result<Client> {
        client(self.tls(None)?)
    }

    pub async fn enrol(&self, token: &str) -> Result<usize> {
        let client = &self.anonymous()?;
        let enrol = |name: String| async move {
            let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
            let csr = rcgen::CertificateParams::default().serialize_request(&key)?.pem()?;
            let request = EnrolRequest {
                token: Some(token.to_owned()),
                puppet: None,
                name: name.clone(),
                csr,
            };
            let request = client.post(self.url("/v1/enrol")).body(serde_json::to_vec(&request)?);
            let answer = request.send().await?.error_for_status()?.bytes().await?;
            let Issued { certificate, .. } = serde_json::from_slice(&answer)?;
            Ok(fs::write(self.file(&name, "pem"), certificate + &key.serialize_pem())?)
        };
        let enrolled: Result<Vec<()>> =
            stream::iter(self.names()).map(enrol).buffered(8).try_collect().await;
        Ok(enrolled?.len())
    }

    fn names(&self) -> impl Iterator<Item = String> + use<> {
        (0..self.nodes).map(|index| format!("node{index:05}.fleet.test"))
    }

    fn file(&self, node: &str, extension: &str) -> PathBuf {
        self.identities.join(format!("{node}.{extension}"))
    }

    fn tls(&self, identity: Option<&[u8]>) -> Result<ClientConfig> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(CertificateDer::pem_file_iter(&self.ca)?.flatten());
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder =
            ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let builder = builder.with_root_certificates(roots);
        let mut config = match identity {
            None => builder.with_no_client_auth(),
            Some(pem) => builder.with_client_auth_cert(
                vec![CertificateDer::from_pem_slice(pem)?],
                PrivateKeyDer::from_pem_slice(pem)?,
            )?,
        };
        // Every visit pays for a whole handshake.
        config.resumption = rustls::client::Resumption::disabled();
        Ok(config)
    }
}

impl Fleet {
    pub fn read(args: Args) -> Result<Self> {
        let node = |name: String| {
            let digest = fs::read_to_string(args.file(&name, "digest")).ok();
            Ok(Node {
                catalog: digest.map(|text| text.parse()).transpose()?.into(),
                own_facts: serde_json::from_slice(&fs::read(
                    args.facts.join(format!("{name}.json")),
                )?)?,
                tls: args.tls(Some(&fs::read(args.file(&name, "pem"))?))?,
                name,
            })
        };
        let nodes: Vec<Node> = args.names().map(node).collect::<Result<_>>()?;
        let mut host_facts: Facts = serde_json::from_slice(&fs::read(&args.host_facts)?)?;
        host_facts
            .retain(|name, _| nodes.iter().take(1).all(|it| !it.own_facts.contains_key(name)));
        let host_facts = serde_json::to_string(&host_facts)?;
        Ok(Self { host_facts: host_facts[1..host_facts.len() - 1].to_owned(), args, nodes })
    }

    /// Returns the node's facts as JSON. No compile reads `visit`, just as none reads a real host's
    /// uptime; templates read `ip`.
    pub fn facts(&self, node: &Node, visit: usize, ip: Option<&str>) -> Result<String> {
        let mut own = node.own_facts.clone();
        own.insert("visit".into(), visit.into());
        if let (Some(ip), Some(networking)) = (ip, own.get_mut("networking")) {
            networking["ip"] = ip.into();
        }
        Ok(format!("{{{},{}", self.host_facts, &serde_json::to_string(&own)?[1..]))
    }

    pub fn save_digests(&self) -> Result<()> {
        let mut known =
            self.nodes.iter().filter_map(|node| Some((&node.name, node.catalog.get()?)));
        Ok(known
            .try_for_each(|(name, it)| fs::write(self.args.file(name, "digest"), it.to_string()))?)
    }
}

impl Node {
    /// Returns a client that has no connection yet.
    pub fn client(&self) -> Result<Client> {
        client(self.tls.clone())
    }
}

fn client(tls: ClientConfig) -> Result<Client> {
    Ok(Client::builder().tls_backend_preconfigured(tls).no_proxy().build()?)
}
