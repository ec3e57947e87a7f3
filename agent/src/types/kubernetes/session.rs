//! An HTTP client for one API server, with the credential that it logs in with.

use std::time::Duration;

use cm_tls::{Alias, Check, ClientCertificate, Names, Trust};
use jiff::Timestamp;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::HOST;
use reqwest::{ClientBuilder, Method, Proxy, RequestBuilder, Url};
use rustls::pki_types::ServerName;

use super::credential::Credential;
use super::kubeconfig::{Access, Login};
use crate::error::{Error, Result};
use crate::web;

const CONNECT: Duration = Duration::from_secs(10);
const TOTAL: Duration = Duration::from_secs(70);

pub struct ApiSession {
    http: reqwest::Client,
    /// What each request's URL starts with.
    base: String,
    /// The `Host` header, if it is not the host of `base`.
    host: Option<String>,
    credential: Credential,
}

impl ApiSession {
    /// Runs the kubeconfig's credential program, if it has one. It does not connect yet.
    pub fn open(access: &Access) -> Result<Self> {
        let credential = match &access.login {
            Login::Fixed(credential) => credential.clone(),
            Login::Plugin(plugin) => plugin.run()?,
        };
        let mut url = Url::parse(&access.server)?;
        let real_host = url.host_str().unwrap_or_default().to_owned();
        let alias = match &access.server_name {
            Some(name) => Some(Alias { host: server_name(&real_host)?, name: server_name(name)? }),
            None => None,
        };
        let builder = client(access, &credential, alias.clone()).map_err(|error| {
            error.context("the kubeconfig's certificates or key cannot be used")
        })?;
        let mut builder = builder.connect_timeout(CONNECT).timeout(TOTAL);
        let mut host = None;
        if let Some(proxy) = &access.proxy {
            builder = builder.proxy(Proxy::all(proxy.clone()).map_err(web::failure)?);
        } else if let Some(Alias { name: ServerName::DnsName(name), host: real }) = &alias {
            // A gateway may route by the name in the handshake, which reqwest takes from the URL.
            // So the URL gets that name, and the name leads to the real host.
            host = Some(format!("{real_host}:{}", url.port().unwrap_or(443)));
            url.set_host(Some(name.as_ref()))?;
            builder = builder.dns_resolver(AlwaysTo(real.to_str().into_owned()));
        }
        let base = url.as_str().trim_end_matches('/').to_owned();
        Ok(Self { http: builder.build()?, base, host, credential })
    }

    pub fn has_expired(&self) -> bool {
        self.credential.expires.is_some_and(|time| time <= Timestamp::now())
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let mut request = self.http.request(method, format!("{}{path}", self.base));
        if let Some(host) = &self.host {
            request = request.header(HOST, host);
        }
        match &self.credential.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }
}

fn client(access: &Access, credential: &Credential, alias: Option<Alias>) -> Result<ClientBuilder> {
    let trust = match &access.authority {
        Some(pem) => Trust::from_pem(pem).map_err(|e| Error::from(e).context("its CA"))?,
        None => Trust::system(),
    };
    let identity = match &credential.identity {
        Some((certificate, key)) => Some(ClientCertificate::from_pem(certificate, key)?),
        None => None,
    };
    web::client(Check::Full { trust, names: Names::LikeKubectl, alias }, identity)
}

fn server_name(host: &str) -> Result<ServerName<'static>> {
    ServerName::try_from(host.trim_matches(['[', ']']).to_owned())
        .map_err(|_| Error::new(format!("the kubeconfig's `{host}` is no host name or address")))
}

/// Gives this host's addresses for any name.
struct AlwaysTo(String);

impl Resolve for AlwaysTo {
    fn resolve(&self, _: Name) -> Resolving {
        let host = self.0.clone();
        // The port 0 stands for the URL's.
        Box::pin(async move { Ok(Box::new(tokio::net::lookup_host((host, 0)).await?) as Addrs) })
    }
}
