//! A server under measurement, pinned to one core, and what the kernel says that it has used.

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use procfs::process::Process;
use rustls::{ClientConfig, RootCertStore};
use serde_json::{Value, json};

use crate::client::Connection;
use crate::workshop::Workshop;

const SERVER_CORE: &str = "0";

#[derive(Clone, Copy, PartialEq)]
pub enum Contender {
    KbRs,
    ControllerRuntime,
    KubeRs,
}

impl Contender {
    pub fn name(self) -> &'static str {
        match self {
            Self::KbRs => "kb-rs",
            Self::ControllerRuntime => "controller-runtime",
            Self::KubeRs => "kube-rs",
        }
    }
}

pub struct Server {
    pub contender: Contender,
    process: Child,
    address: SocketAddr,
    client: Arc<ClientConfig>,
    certificate: Vec<u8>,
}

impl Server {
    pub fn start(workshop: &Workshop, contender: Contender, program: &Path) -> Result<Self> {
        let folder = workshop.fresh_folder(&format!("{}-server", contender.name()))?;
        let client = issue_certificate(&folder)?;
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let mut command = Command::new("taskset");
        command
            .args(["--cpu-list", SERVER_CORE])
            .arg(program)
            .stderr(File::create(folder.join("log"))?);
        if contender == Contender::KbRs {
            command
                .args([
                    "--health-probe-bind-address=127.0.0.1:0",
                    "--metrics-bind-address=127.0.0.1:0",
                ])
                .args([
                    "--webhook-bind-address=127.0.0.1",
                    &format!("--webhook-port={}", address.port()),
                ])
                .arg("--webhook-cert-path");
        } else {
            command.arg(address.port().to_string());
        }
        let server = Self {
            contender,
            process: command.arg(&folder).spawn()?,
            address,
            client,
            certificate: fs::read(folder.join("tls.crt"))?,
        };
        for _ in 0..100 {
            std::thread::sleep(Duration::from_millis(100));
            if server.connect().is_ok() {
                return Ok(server);
            }
        }
        bail!(
            "{} did not start; its log is in {}",
            contender.name(),
            folder.display()
        )
    }

    pub fn connect(&self) -> Result<Connection> {
        Connection::open(self.address, Arc::clone(&self.client))
    }

    /// A webhook's `clientConfig` for `path` on this server.
    pub fn client_config(&self, path: &str) -> Value {
        let url = format!("https://localhost:{}{path}", self.address.port());
        json!({"url": url, "caBundle": BASE64_STANDARD.encode(&self.certificate)})
    }

    /// User and system time of all its threads.
    pub fn cpu_time(&self) -> Result<Duration> {
        let threads = self.accounts()?.tasks()?;
        let times = threads.map(|thread| Ok(thread?.schedstat()?.sum_exec_runtime));
        Ok(Duration::from_nanos(times.sum::<Result<u64>>()?))
    }

    /// The most resident memory that it has had, in MiB.
    pub fn peak_memory(&self) -> Result<f64> {
        let kibibytes = self.accounts()?.status()?.vmhwm.context("no VmHWM")?;
        Ok(kibibytes as f64 / 1024.0)
    }

    fn accounts(&self) -> Result<Process> {
        Ok(Process::new(self.process.id().try_into()?)?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// Writes a certificate into `folder`, and returns a client that trusts it.
fn issue_certificate(folder: &Path) -> Result<Arc<ClientConfig>> {
    let issued = rcgen::generate_simple_self_signed(["localhost".to_owned()])?;
    fs::write(folder.join("tls.crt"), issued.cert.pem())?;
    fs::write(folder.join("tls.key"), issued.signing_key.serialize_pem())?;
    let mut roots = RootCertStore::empty();
    roots.add(issued.cert.der().clone())?;
    client_trusting(roots)
}

pub fn client_trusting(roots: RootCertStore) -> Result<Arc<ClientConfig>> {
    #[allow(
        deprecated,
        reason = "the provider that kb-rs and the kube-rs peer use"
    )]
    let mut provider = rustls::crypto::ring::default_provider();
    // What the API server asks for first.
    provider
        .cipher_suites
        .retain(|suite| suite.suite() == rustls::CipherSuite::TLS13_AES_128_GCM_SHA256);
    let builder = ClientConfig::builder_with_provider(provider.into())
        .with_protocol_versions(&[&rustls::version::TLS13])?;
    Ok(builder
        .with_root_certificates(roots)
        .with_no_client_auth()
        .into())
}
