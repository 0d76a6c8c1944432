//! The project's binary, answering reviews on its standard input and output.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::live::WITHHELD;
use super::trial::Webhooks;
use super::world::World;
use crate::console;
use crate::project::cargo;
use crate::shared::protocol::{self, Order, Report};

const EMPTY_FILE: &str = if cfg!(windows) { "NUL" } else { "/dev/null" };
const LONGEST_START: Duration = Duration::from_secs(120);
/// The runtime keeps the webhook's timeout itself, unless a handler blocks its thread.
const GRACE: Duration = Duration::from_secs(30);

/// A running binary, stopped when dropped. It also ends by itself when kb-rs does.
pub(super) struct Server<'a> {
    child: Child,
    /// Flushed only to get an answer, so that a change costs the binary no extra wake-up.
    input: BufWriter<ChildStdin>,
    reports: Receiver<serde_json::Result<(Report, Vec<u8>)>>,
    readers: Vec<JoinHandle<()>>,
    /// What the state lacks. Any handler may depend on it.
    lasting_gaps: BTreeSet<String>,
    /// Work to do while the binary is busy with the next call, if there is one.
    pub meanwhile: Option<Box<dyn FnOnce() + 'a>>,
}

/// What came of a call.
pub(super) enum Answer {
    /// What the binary would have sent over HTTP, and how long that took.
    Given {
        status: u16,
        seconds: f64,
        body: Vec<u8>,
    },
    /// In a cluster the handler might read something else, for these reasons.
    Undetermined(Vec<String>),
}

impl<'a> Server<'a> {
    /// Starts the server of `webhooks`, with a client that reads `world` and can reach no cluster.
    pub fn start(webhooks: &Webhooks, world: &mut World) -> Result<Self> {
        let mut child = cargo::confined(webhooks.binary, Path::new(EMPTY_FILE))
            .arg("--stdio")
            // Its log is relayed as plain text.
            .env("NO_COLOR", "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .context("cannot run the project's binary")?;
        let (sender, reports) = mpsc::channel();
        let stdout = child.stdout.take().expect("it is piped");
        let stderr = child.stderr.take().expect("it is piped");
        let secrecy = world.secrecy();
        let relay = move |line: &[u8]| {
            if !secrecy.is_needed() {
                console::relay(&String::from_utf8_lossy(line));
            }
        };
        let relay_log = relay.clone();
        let readers = vec![
            for_each_line(stdout, move |line| match protocol::parse(line) {
                Some(report) => _ = sender.send(report),
                None if line.is_empty() => {}
                None => relay(line),
            }),
            for_each_line(stderr, relay_log),
        ];
        let mut server = Self {
            input: BufWriter::with_capacity(1 << 16, child.stdin.take().expect("it is piped")),
            child,
            reports,
            readers,
            lasting_gaps: BTreeSet::new(),
            meanwhile: None,
        };
        let (namespace, policy) = (
            webhooks.own_names.namespace.clone(),
            webhooks.policy_text.clone(),
        );
        server.send(&Order::Start { namespace, policy }, b"");
        // The answer comes once the state is built, so no webhook's timeout pays for that.
        let (report, _, mut gaps) = server
            .serve_reads("`State::new`", LONGEST_START, world)
            .context("cannot start the project's server")?;
        server.lasting_gaps.append(&mut gaps);
        match report {
            // If it may only have lacked an object, each call says which.
            Report::Started(Err(reason)) if server.state_gaps(world).is_empty() => {
                let is_secret = world.secrecy().is_needed();
                let reason = if is_secret { WITHHELD } else { &reason };
                bail!("cannot start the project's server: {reason}")
            }
            _ => Ok(server),
        }
    }

    /// Sends `review` to the webhook at `path`.
    pub fn ask(
        &mut self,
        path: &str,
        timeout: Duration,
        review: &[u8],
        world: &mut World,
    ) -> Result<Answer> {
        let changes = world.take_changes();
        let mut gaps = self.state_gaps(world);
        if gaps.is_empty() {
            (changes.into_iter()).for_each(|change| self.send(&Order::Changed(change), b""));
            let (path, query) = (path.into(), format!("timeout={}ms", timeout.as_millis()));
            self.send(&Order::Call { path, query }, review);
            let (report, body, own) = self.serve_reads("its handler", timeout + GRACE, world)?;
            let Report::Answered { status, seconds } = report else {
                bail!("the project's binary started twice");
            };
            gaps = &own | &self.state_gaps(world);
            if gaps.is_empty() {
                return Ok(Answer::Given {
                    status,
                    seconds,
                    body,
                });
            }
        }
        Ok(Answer::Undetermined(gaps.into_iter().collect()))
    }

    /// Once there is a gap here there always is, so the binary need hear of nothing more.
    fn state_gaps(&self, world: &World) -> BTreeSet<String> {
        let watches = world.watches().iter();
        let watched =
            watches.filter_map(|it| Some(format!("`State::new` reads {it}{}", world.gap(it)?)));
        watched.chain(self.lasting_gaps.iter().cloned()).collect()
    }

    fn send(&mut self, order: &Order, payload: &[u8]) {
        // Writes fail only if the binary has ended, which the next wait for a report tells.
        _ = protocol::write(&mut self.input, order, payload);
    }

    /// Plays the cluster until the last order is answered. Gives that answer, its payload, and why
    /// a real cluster might have told the `reader` something else.
    fn serve_reads(
        &mut self,
        reader: &str,
        patience: Duration,
        world: &mut World,
    ) -> Result<(Report, Vec<u8>, BTreeSet<String>)> {
        let mut gaps = BTreeSet::new();
        loop {
            match self.next_report(patience)? {
                (Report::Read(read), _) => {
                    if let Some(gap) = world.gap(&read).filter(|_| !read.is_watch) {
                        gaps.insert(format!("{reader} reads {read}{gap}"));
                    }
                    self.send(&Order::Found(world.read(&read)), b"");
                }
                // Recording an Event is a side effect, and no input to a verdict.
                (Report::Unanswerable(request), _) if request.contains("/events") => {}
                (Report::Unanswerable(request), _) => {
                    gaps.insert(format!(
                        "{reader} sends {request}, which only a cluster can answer; use `kb-rs dev`"
                    ));
                }
                (Report::Lagging, _) => {
                    let reason = "a background task was still busy after 10 s, so caches may be \
                                  stale; make it wait when it has nothing to do, or use `kb-rs dev`";
                    self.lasting_gaps.insert(reason.into());
                }
                (report, payload) => return Ok((report, payload, gaps)),
            }
        }
    }

    fn next_report(&mut self, patience: Duration) -> Result<(Report, Vec<u8>)> {
        _ = self.input.flush();
        if let Some(work) = self.meanwhile.take() {
            work();
        }
        match self.reports.recv_timeout(patience) {
            Ok(report) => {
                report.context("the project's binary gave an unreadable answer; run `kb-rs update`")
            }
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

impl Drop for Server<'_> {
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
