//! HTTPS by hand: one connection to a test's server, and a stand-in for a server that misbehaves.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, ClientConnection, ServerConfig, ServerConnection, StreamOwned};
use serde_json::Value;

use super::{Agent, Server};

pub struct Connection(BufReader<StreamOwned<ClientConnection, TcpStream>>);

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub body: String,
    head: Vec<String>,
}

impl Answer {
    /// Returns the header's value, or an empty string if there is none. `name` is in lower case.
    pub fn header(&self, name: &str) -> &str {
        let value = self.head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        value.unwrap_or_default()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    /// Returns the status and the error code, as in `403 forbidden`, or just `200`.
    pub fn outcome(&self) -> String {
        match self.status {
            ..300 => self.status.to_string(),
            status => format!("{status} {}", self.json()["code"].as_str().unwrap()),
        }
    }
}

impl Connection {
    pub fn anonymous(server: &Server) -> Self {
        Self::open(server, None)
    }

    pub fn of(agent: &Agent, server: &Server) -> Self {
        let read = |name| std::fs::read_to_string(agent.state().join("ssl").join(name)).unwrap();
        Self::open(server, Some(&(read("cert.pem") + &read("key.pem"))))
    }

    pub fn admin(server: &Server) -> Self {
        Self::with_credential(server, &server.state().join("admin.yaml"))
    }

    /// Connects with the credential in a file like admin.yaml.
    pub fn with_credential(server: &Server, file: &Path) -> Self {
        let yaml = std::fs::read_to_string(file).unwrap();
        let (_, own) = yaml.split_once("\ncertificate:").unwrap();
        let pem: String = own.lines().map(|line| format!("{}\n", line.trim())).collect();
        Self::open(server, Some(&pem))
    }

    /// `identity` is a certificate and its key in PEM.
    pub fn open(server: &Server, identity: Option<&str>) -> Self {
        let mut roots = rustls::RootCertStore::empty();
        let cas = CertificateDer::pem_file_iter(server.state().join("ca/cert.pem")).unwrap();
        roots.add_parsable_certificates(cas.flatten());
        let builder = ClientConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots);
        let config = match identity.map(str::as_bytes) {
            None => builder.with_no_client_auth(),
            Some(pem) => {
                let chain = vec![CertificateDer::from_pem_slice(pem).unwrap()];
                let key = PrivateKeyDer::from_pem_slice(pem).unwrap();
                builder.with_client_auth_cert(chain, key).unwrap()
            }
        };
        let tls = ClientConnection::new(config.into(), server.address.ip().into()).unwrap();
        let stream = TcpStream::connect(server.address).unwrap();
        stream.set_nodelay(true).unwrap();
        Self(BufReader::new(StreamOwned::new(tls, stream)))
    }

    /// `request` is a method and a path, such as `GET /healthz`.
    #[track_caller]
    pub fn ask(&mut self, request: &str, body: impl ToString) -> Answer {
        self.try_ask(request, body).unwrap()
    }

    pub fn try_ask(&mut self, request: &str, body: impl ToString) -> io::Result<Answer> {
        self.exchange(request, &[], &body.to_string())
    }

    /// Each header is written `name: value`.
    #[track_caller]
    pub fn ask_with(&mut self, request: &str, headers: &[&str], body: &str) -> Answer {
        self.exchange(request, headers, body).unwrap()
    }

    fn exchange(&mut self, request: &str, headers: &[&str], body: &str) -> io::Result<Answer> {
        let mut head =
            format!("{request} HTTP/1.1\r\nhost: test\r\ncontent-length: {}", body.len());
        head.extend(headers.iter().flat_map(|header| ["\r\n", header]));
        self.send(&format!("{head}\r\n\r\n{body}"))
    }

    /// Writes a request, or a part of one, and reads the next answer.
    pub fn send(&mut self, text: &str) -> io::Result<Answer> {
        self.0.get_mut().write_all(text.as_bytes())?;
        let (head, body) = read_message(&mut self.0)?;
        Ok(Answer { status: head[0].split(' ').nth(1).unwrap().parse().unwrap(), body, head })
    }
}

/// Answers at a stopped server's address and with its certificate, until it is dropped.
pub struct StandIn {
    address: SocketAddr,
    done: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

pub type Peer = StreamOwned<ServerConnection, TcpStream>;

impl StandIn {
    /// `answer` gets a request's first line, and writes what it likes. The connection then closes.
    pub fn replacing(
        server: &mut Server,
        answer: impl Fn(&str, &mut Peer) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        server.stop();
        let pem = server.state().join("server.pem");
        let config = ServerConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate(&pem)], PrivateKeyDer::from_pem_file(&pem).unwrap());
        let (config, answer) = (Arc::new(config.unwrap()), Arc::new(answer));
        let listener = TcpListener::bind(server.address).unwrap();
        let done = Arc::new(AtomicBool::new(false));
        let is_done = done.clone();
        let thread = std::thread::spawn(move || {
            for stream in listener.incoming().take_while(|_| !is_done.load(Ordering::SeqCst)) {
                let tls = ServerConnection::new(config.clone()).unwrap();
                let answer = answer.clone();
                std::thread::spawn(move || {
                    let mut peer = BufReader::new(StreamOwned::new(tls, stream?));
                    let (head, _) = read_message(&mut peer)?;
                    answer(&head[0], peer.get_mut())
                });
            }
        });
        Self { address: server.address, done, thread: Some(thread) }
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.done.store(true, Ordering::SeqCst);
        TcpStream::connect(self.address).ok();
        self.thread.take().map(JoinHandle::join);
    }
}

fn certificate(path: &Path) -> CertificateDer<'static> {
    CertificateDer::from_pem_file(path).unwrap()
}

/// The lines of the head, and the body.
fn read_message(stream: &mut impl BufRead) -> io::Result<(Vec<String>, String)> {
    let mut head = Vec::new();
    for line in stream.by_ref().lines() {
        match line? {
            line if line.is_empty() => break,
            line => head.push(line),
        }
    }
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = Vec::new();
    stream.take(length.map_or(0, |length| length.parse().unwrap())).read_to_end(&mut body)?;
    head.first().ok_or(io::ErrorKind::UnexpectedEof)?;
    Ok((head, String::from_utf8_lossy(&body).into_owned()))
}
