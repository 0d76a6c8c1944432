//! Runs the fixture server on loopback ports of its own choosing.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::certificates::Authority;
use super::creation;
use super::http::{Connection, Response, get};

pub const FIXTURE_SERVER: &str = env!("CARGO_BIN_EXE_fixture-server");

/// How long a test waits for something before it calls that a hang.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// A review that tells the fixture's `/obey` handler what to do.
pub fn order(action: &str) -> String {
    let metadata = json!({"name": "settings", "namespace": "shop", "annotations": {"do": action}});
    creation(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})).to_string()
}

#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub struct Server {
    process: Child,
    folder: TempDir,
    pub authority: Authority,
}

impl Server {
    /// A server that is ready.
    pub fn start(flags: &[&str]) -> Self {
        let server = Self::launch(|command, folder, authority| {
            authority.issue().mount(folder);
            command.arg("--webhook-cert-path").arg(folder).args(flags);
        });
        server.wait_until_ready();
        server
    }

    /// A server that has only just been started. `prepare` gets its command, folder and CA.
    pub fn launch(prepare: impl FnOnce(&mut Command, &Path, &Authority)) -> Self {
        let (folder, authority) = (tempfile::tempdir().unwrap(), Authority::new("server"));
        let mut command = Command::new(FIXTURE_SERVER);
        command
            .args([
                "--webhook-port=0",
                "--webhook-bind-address=127.0.0.1",
                "--log-format=json",
            ])
            .args([
                "--health-probe-bind-address=127.0.0.1:0",
                "--metrics-bind-address=127.0.0.1:0",
            ])
            .current_dir(folder.path())
            .env_clear()
            .env("KUBECONFIG", folder.path().join("no-kubeconfig"))
            .stderr(File::create(folder.path().join("log")).unwrap())
            .stdout(File::create(folder.path().join("output")).unwrap());
        prepare(&mut command, folder.path(), &authority);
        Self {
            process: command.spawn().unwrap(),
            folder,
            authority,
        }
    }

    pub fn folder(&self) -> PathBuf {
        self.folder.path().to_owned()
    }

    pub fn log_text(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    /// The whole lines logged so far, each of which must be JSON.
    pub fn log(&self) -> Vec<Value> {
        let text = self.log_text();
        text.split_inclusive('\n')
            .filter(|line| line.ends_with('\n'))
            .map(|line| line.parse().expect(line))
            .collect()
    }

    /// Waits for a log line that contains `text`.
    #[track_caller]
    pub fn logged(&self, text: &str) -> Value {
        eventually(text, || {
            self.log()
                .into_iter()
                .find(|line| line.to_string().contains(text))
        })
    }

    /// Stops the server, so that its log is whole.
    pub fn stop(&mut self) {
        self.signal("INT");
        assert!(self.exit_status().success());
    }

    /// Where it listens for `webhooks`, `probes` or `metrics`.
    pub fn address(&self, purpose: &str) -> SocketAddr {
        eventually(purpose, || {
            let log = self.log_text();
            let line = log
                .split_inclusive('\n')
                .find(|line| line.contains("listening") && line.contains(purpose))?;
            // In either log format.
            line.strip_suffix('\n')?
                .split(['"', '=', ' '])
                .find_map(|word| word.parse().ok())
        })
    }

    pub fn readiness(&self) -> Response {
        get(self.address("probes"), "/readyz")
    }

    pub fn wait_until_ready(&self) {
        eventually("readiness", || {
            (self.readiness().status == 200).then_some(())
        });
    }

    pub fn metrics(&self) -> String {
        get(self.address("metrics"), "/metrics").body
    }

    pub fn connect(&self) -> Connection {
        Connection::open(self.address("webhooks"), self.authority.client(None)).unwrap()
    }

    pub fn post(&self, target: &str, body: &str) -> Response {
        self.connect().post(target, body).unwrap()
    }

    /// Sends a signal, such as `TERM`.
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.process.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn exit_status(&mut self) -> ExitStatus {
        eventually("the server to exit", || self.process.try_wait().unwrap())
    }

    /// The most memory that it has had, in MiB.
    #[cfg(target_os = "linux")]
    pub fn peak_memory(&self) -> usize {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap();
        let peak = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:"))
            .unwrap();
        peak.trim_end_matches("kB").trim().parse::<usize>().unwrap() / 1024
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
