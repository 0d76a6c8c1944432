//! One build of the project's server, running on loopback.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use tempfile::TempDir;

use super::build::Build;
use super::log::{Follower, Stream};
use crate::cluster::{ControlPlane, Process, free_ports, wait_until};
use crate::model::webhook::ClientConfig;
use crate::project::cargo;
use crate::stop;

/// A new role takes a moment to hold, and a client that was refused waits before it tries again.
const TIME_FOR_ROLES: Duration = Duration::from_secs(10);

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
    /// Runs `build` at `endpoint`, with a client that is the holder of `token` in `plane`.
    pub fn start(
        build: &Build,
        endpoint: Endpoint,
        plane: &ControlPlane,
        token: &str,
        stream: Stream,
    ) -> Result<Self> {
        let (binary, folder) = (&build.binary, endpoint.folder.path());
        // Windows would not let cargo replace a binary that is running.
        let copy = folder.join(binary.file_name().context("cargo names its binary")?);
        fs::copy(binary, &copy).with_context(|| format!("cannot copy {}", binary.display()))?;
        let (kubeconfig, log) = (folder.join("kubeconfig"), folder.join("server.log"));
        plane.write_kubeconfig(&kubeconfig, token)?;
        let policy = folder.join("policy.yaml");
        fs::write(&policy, &build.policy_file.text)?;
        let process = Process::start(
            cargo::confined(&copy, &kubeconfig)
                .env("POD_NAMESPACE", &*build.placement.namespace)
                .arg("--policy")
                .arg(policy)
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
        server.wait_until_ready(&log)?;
        Ok(server)
    }

    fn wait_until_ready(&mut self, log: &Path) -> Result<()> {
        let agent = ureq::Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(Duration::from_secs(2)))
            .build()
            .new_agent();
        let url = format!("http://127.0.0.1:{}/readyz", self.endpoint.health_port);
        let (start, mut obstacle) = (Instant::now(), None);
        let waited = wait_until("the project's server", || {
            if let Some(status) = self.process.child().try_wait()? {
                bail!("the project's server ended as it started ({status}); see its message above");
            }
            let Ok(mut reply) = agent.get(&url).call() else {
                return Ok(false);
            };
            if reply.status().is_success() {
                return Ok(true);
            }
            obstacle = reply.body_mut().read_to_string().ok();
            ensure!(
                start.elapsed() < TIME_FOR_ROLES || !ends_in_refusal(&fs::read(log)?),
                "its client lacks a permission, as logged above; grant it with a \
                 `+kubebuilder:rbac` marker"
            );
            Ok(false)
        });
        match obstacle {
            Some(reason) => waited.context(format!("the server is {}", reason.trim_end())),
            None => waited,
        }
    }

    /// Lets the calls that are under way finish, then ends the server.
    pub fn retire(mut self) -> Result<()> {
        stop::gently(self.process.child(), stop::Reach::Process).map(drop)
    }
}

/// Whether the last that the server logged is RBAC's refusal.
fn ends_in_refusal(log: &[u8]) -> bool {
    let log = String::from_utf8_lossy(log);
    (log.lines().next_back()).is_some_and(|line| line.contains(" is forbidden: User "))
}
