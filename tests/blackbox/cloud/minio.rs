//! A MinIO on loopback, and `curl` as a client that shares no code with the module.

use std::fs;
use std::net::{SocketAddr, TcpListener};
use std::process::Command;

use tempfile::TempDir;

use crate::support::{Background, Run, eventually, own_loopback_address, tools};

pub const ACCESS_KEY: &str = "bootstrap";
pub const SECRET_KEY: &str = "not-a-real-key";
pub const KMS: (&str, &str) =
    ("MINIO_KMS_SECRET_KEY", "test:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=");

pub struct Minio {
    _process: Background,
    pub url: String,
    dir: TempDir,
}

pub fn free_address() -> SocketAddr {
    TcpListener::bind(own_loopback_address()).unwrap().local_addr().unwrap()
}

impl Minio {
    pub fn start(settings: &[(&str, &str)]) -> Option<Self> {
        Self::launch("http", tempfile::tempdir().unwrap(), free_address(), settings)
    }

    /// Starts a MinIO whose certificate is its own CA, in [`Minio::ca_file`].
    pub fn with_tls() -> Option<Self> {
        let (dir, address) = (tempfile::tempdir().unwrap(), free_address());
        let issued = rcgen::generate_simple_self_signed([address.ip().to_string()]).unwrap();
        fs::write(dir.path().join("public.crt"), issued.cert.pem()).unwrap();
        fs::write(dir.path().join("private.key"), issued.signing_key.serialize_pem()).unwrap();
        Self::launch("https", dir, address, &[KMS])
    }

    fn launch(
        scheme: &str,
        dir: TempDir,
        address: SocketAddr,
        settings: &[(&str, &str)],
    ) -> Option<Self> {
        let mut command = Command::new(tools::dir()?.join("minio"));
        command.args(["server", "data", "--certs-dir", ".", "--address", &address.to_string()]);
        command.current_dir(dir.path()).env_clear().env("HOME", dir.path());
        command.envs([("MINIO_ROOT_USER", ACCESS_KEY), ("MINIO_ROOT_PASSWORD", SECRET_KEY)]);
        command.envs([("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off")]);
        let process = Background::start(command.envs(settings.to_vec()), dir.path().join("log"));
        let minio = Self { _process: process, url: format!("{scheme}://{address}"), dir };
        eventually("MinIO is ready", || minio.anonymous("minio/health/cluster") == "200");
        Some(minio)
    }

    pub fn ca_file(&self) -> String {
        self.dir.path().join("public.crt").display().to_string()
    }

    /// Returns the Hiera data that points the class `state_bucket` at the bucket `state` of this
    /// MinIO.
    pub fn data(&self) -> String {
        format!(
            "state_bucket::name: state\nstate_bucket::endpoint: {}\nstate_bucket::packages: []\n\
             state_bucket::access_key: {ACCESS_KEY}\nstate_bucket::secret_key: {SECRET_KEY}\n",
            self.url
        )
    }

    fn curl(&self, path: &str) -> Command {
        let mut curl = Command::new("curl");
        curl.args(["-sS", "--noproxy", "*", &format!("{}/{path}", self.url)]);
        if self.url.starts_with("https") {
            curl.args(["--cacert", &self.ca_file()]);
        }
        curl
    }

    /// The status of a GET without credentials.
    pub fn anonymous(&self, path: &str) -> String {
        self.curl(path).args(["-o", "/dev/null", "-w", "%{http_code}"]).run().stdout
    }

    /// A signed request that must succeed. curl wants the query sorted, and `=` after each name.
    #[track_caller]
    pub fn call(&self, method: &str, path: &str, body: &str) -> String {
        let mut curl = self.curl(path);
        curl.args(["--fail-with-body", "-X", method, "--aws-sigv4", "aws:amz:us-east-1:s3"]);
        curl.args(["-u", &format!("{ACCESS_KEY}:{SECRET_KEY}")]);
        curl.args(["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]);
        if !body.is_empty() {
            curl.args(["--data-binary", body]);
        }
        curl.run().succeeds().stdout
    }
}
