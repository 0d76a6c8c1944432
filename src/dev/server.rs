//! One build of the project's server, running on loopback.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use tempfile::TempDir;

use super::log::{Follower, Stream};
use super::stop;
use crate::cluster::{ControlPlane, Process, free_ports, wait_until};
use crate::model::webhook::ClientConfig;
use crate::project::cargo;

/// Where a server will listen, with a certificate that is its own CA.
pub struct Endpoint {
    pub port: u16,
    health_port: u16,
    certificate: String,
    folder: TempDir,
}

impl Endpoint {
    /// Picks ports, and writes a new certificate to a folder within `parent`.
    pub fn new(parent: &Path) -> Result<Self> {
        let folder = TempDir::with_prefix_in("server-", parent)?;
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
        let certificate = issued.cert.pem();
        fs::write(folder.path().join("tls.crt"), &certificate)?;
        fs::write(
            folder.path().join("tls.key"),
            issued.signing_key.serialize_pem(),
        )?;
        let [port, health_port] = free_ports()?;
        Ok(Self {
            port,
            health_port,
            certificate,
            folder,
        })
    }

    /// How the API server reaches `path` here.
    pub fn client_config(&self, path: &str) -> ClientConfig {
        ClientConfig {
            ca_bundle: Some(BASE64_STANDARD.encode(&self.certificate)),
            service: None,
            url: Some(format!("https://127.0.0.1:{}{path}", self.port)),
        }
    }
}

/// A server that is ready, and is killed when dropped.
pub struct Server {
    // Fields drop in order: the process ends, its last lines are shown, and then its folder goes.
    pub process: Process,
    _log: Follower,
    pub endpoint: Endpoint,
}

impl Server {
    /// Runs `binary` at `endpoint`, with a client that is the holder of `token` in `plane`.
    pub fn start(
        binary: &Path,
        endpoint: Endpoint,
        plane: &ControlPlane,
        token: &str,
        stream: Stream,
    ) -> Result<Self> {
        let folder = endpoint.folder.path();
        // Windows would not let cargo replace a binary that is running.
        let copy = folder.join(binary.file_name().context("cargo names its binary")?);
        fs::copy(binary, &copy).with_context(|| format!("cannot copy {}", binary.display()))?;
        let (kubeconfig, log) = (folder.join("kubeconfig"), folder.join("server.log"));
        plane.write_kubeconfig(&kubeconfig, token)?;
        let process = Process::start(
            cargo::confined(&copy, &kubeconfig)
                .arg("--webhook-cert-path")
                .arg(folder)
                .args([
                    "--webhook-bind-address=127.0.0.1",
                    &format!("--webhook-port={}", endpoint.port),
                    &format!(
                        "--health-probe-bind-address=127.0.0.1:{}",
                        endpoint.health_port
                    ),
                    "--shutdown-delay=1s",
                    "--log-decisions",
                    "--log-format=json",
                ]),
            &log,
        )?;
        let mut server = Self {
            process,
            _log: Follower::start(&log, stream)?,
            endpoint,
        };
        server.wait_until_ready()?;
        Ok(server)
    }

    fn wait_until_ready(&mut self) -> Result<()> {
        let config = ureq::Agent::config_builder().proxy(None);
        let agent = config
            .timeout_global(Some(Duration::from_secs(2)))
            .build()
            .new_agent();
        let url = format!("http://127.0.0.1:{}/readyz", self.endpoint.health_port);
        wait_until("the project's server", || {
            if let Some(status) = self.process.child().try_wait()? {
                anyhow::bail!(
                    "the project's server ended as it started ({status}); see its message above"
                );
            }
            Ok(agent.get(&url).call().is_ok())
        })
    }

    /// Lets the calls that are under way finish, then ends the server.
    pub fn retire(mut self) -> Result<()> {
        stop::gently(self.process.child(), stop::Reach::Process).map(drop)
    }
}
