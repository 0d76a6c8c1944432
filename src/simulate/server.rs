//! The project's binary, answering reviews on its standard input and output.

use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use tempfile::NamedTempFile;

use super::protocol::{Change, Missing, Stored};
use crate::console;
use crate::project::cargo;

/// Starts each line that is an answer, rather than something that a handler printed.
const RECORD_SEPARATOR: u8 = 0x1e;
const LONGEST_START: Duration = Duration::from_secs(120);
/// The runtime keeps the webhook's timeout itself, unless a handler blocks its thread.
const GRACE: Duration = Duration::from_secs(20);

/// A running binary, stopped when dropped.
pub struct Server {
    child: Child,
    /// Flushed only to get an answer, so that a change costs the binary no extra wake-up.
    input: BufWriter<ChildStdin>,
    records: Receiver<Vec<u8>>,
    readers: Vec<JoinHandle<()>>,
    _empty_kubeconfig: NamedTempFile,
}

/// What the binary would have sent over HTTP.
#[derive(Deserialize)]
pub(super) struct Answer {
    pub status: u16,
    /// How long the call took, without the wait for caches before it.
    pub seconds: f64,
    pub missing: Missing,
    pub body: Value,
}

impl Server {
    /// Starts `binary` with a client that reads `objects`, and no way to reach a cluster.
    pub(super) fn start(binary: &Path, objects: &[Stored]) -> Result<Self> {
        let empty_kubeconfig = NamedTempFile::new().context("cannot make a temporary file")?;
        let mut child = cargo::confined(binary, empty_kubeconfig.path())
            .arg("--stdio")
            // Its log is relayed as plain text.
            .env("NO_COLOR", "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .context("cannot run the project's binary")?;
        let (sender, records) = mpsc::channel();
        let stdout = child.stdout.take().expect("it is piped");
        let stderr = child.stderr.take().expect("it is piped");
        let readers = vec![
            for_each_line(stdout, move |line| match line.split_first() {
                Some((&RECORD_SEPARATOR, record)) => _ = sender.send(record.to_vec()),
                Some(_) => console::relay(&String::from_utf8_lossy(line)),
                None => {}
            }),
            for_each_line(stderr, |line| {
                console::relay(&String::from_utf8_lossy(line))
            }),
        ];
        let mut server = Self {
            input: BufWriter::new(child.stdin.take().expect("it is piped")),
            child,
            records,
            readers,
            _empty_kubeconfig: empty_kubeconfig,
        };
        // The answer comes once the state is built, so no webhook's timeout pays for that.
        server
            .exchange::<IgnoredAny>(&serde_json::to_string(objects)?, LONGEST_START)
            .context("cannot start the project's server")?;
        Ok(server)
    }

    /// Sends `review` to the webhook at `path`.
    pub(super) fn ask(&mut self, path: &str, timeout: Duration, review: &Value) -> Result<Answer> {
        let review = serde_json::to_string(review)?;
        let line = format!("{path}?timeout={}s {review}", timeout.as_secs());
        self.exchange(&line, timeout + GRACE)
    }

    /// Changes what the binary's client reads from now on.
    pub(super) fn apply(&mut self, change: &Change) -> Result<()> {
        self.send(&serde_json::to_string(change)?);
        Ok(())
    }

    fn send(&mut self, line: &str) {
        // Writes fail only if the binary has ended, which the next wait for an answer reports.
        _ = writeln!(self.input, "{line}");
    }

    fn exchange<T: DeserializeOwned>(&mut self, line: &str, patience: Duration) -> Result<T> {
        self.send(line);
        _ = self.input.flush();
        match self.records.recv_timeout(patience) {
            Ok(record) => serde_json::from_slice(&record)
                .context("the project's binary gave an unreadable answer; run `kb-rs update`"),
            Err(RecvTimeoutError::Timeout) => bail!(
                "the project's binary gave no answer in {} s; look for an endless loop or a \
                 blocking call",
                patience.as_secs()
            ),
            Err(RecvTimeoutError::Disconnected) => bail!(
                "the project's binary ended ({}); see its message above",
                self.child.wait()?
            ),
        }
    }
}

fn for_each_line(
    source: impl Read + Send + 'static,
    take: impl Fn(&[u8]) + Send + 'static,
) -> JoinHandle<()> {
    let lines = BufReader::new(source).split(b'\n').map_while(Result::ok);
    thread::spawn(move || lines.for_each(|line| take(&line)))
}

impl Drop for Server {
    fn drop(&mut self) {
        // Both fail only if it has ended already.
        _ = self.child.kill();
        _ = self.child.wait();
        // What it printed last comes before whatever kb-rs says next.
        for reader in self.readers.drain(..) {
            _ = reader.join();
        }
    }
}
