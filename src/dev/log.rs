//! Showing the server's log as it grows, one line for each decision.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};

use anyhow::Result;
use serde_json::{Map, Value};

use crate::console::{DIM, GREEN, RED, YELLOW, counted, printable};
use crate::stop::TICK;

/// What the runtime says at every start and stop, which `dev` reports in its own words.
const ROUTINE: [&str; 5] = [
    "listening",
    "serving a new certificate",
    "started",
    "shutting down",
    "stopped",
];

/// Where the log is shown.
#[derive(Clone, Copy)]
pub enum Stream {
    /// As the result.
    Stdout,
    /// Beside the output of a command.
    Stderr,
}

/// Follows a log until dropped, and then shows the rest of it.
pub struct Follower {
    running: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Follower {
    pub fn start(log: &Path, stream: Stream) -> Result<Self> {
        let mut reader = BufReader::new(File::open(log)?);
        let (keep_going, dropped) = mpsc::channel();
        let thread = thread::spawn(move || {
            let (mut line, mut is_last_round) = (Vec::new(), false);
            while !is_last_round {
                is_last_round = dropped.recv_timeout(TICK) != Err(RecvTimeoutError::Timeout);
                // Half a line waits in `line` for its end.
                while reader.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
                    show(String::from_utf8_lossy(&line).trim_end(), stream);
                    line.clear();
                }
            }
        });
        Ok(Self {
            running: Some((keep_going, thread)),
        })
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        if let Some((keep_going, thread)) = self.running.take() {
            drop(keep_going);
            _ = thread.join();
        }
    }
}

fn show(line: &str, stream: Stream) {
    let Some(text) = describe(line).map(|text| text + "\n") else {
        return;
    };
    // The cluster is of use even with nobody reading.
    _ = match stream {
        Stream::Stdout => anstream::stdout().write_all(text.as_bytes()),
        Stream::Stderr => anstream::stderr().write_all(text.as_bytes()),
    };
}

fn describe(line: &str) -> Option<String> {
    let entry = serde_json::from_str::<Map<_, _>>(line).ok();
    let Some(entry) = entry.filter(|entry| entry.contains_key("level")) else {
        // A handler printed it.
        return Some(printable(line));
    };
    let field = |name: &str| match entry.get(name) {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => printable(text),
        Some(other) => printable(&other.to_string()),
    };
    let joined = |names: [&str; 2]| {
        let parts = names.map(field).into_iter().filter(|part| !part.is_empty());
        parts.collect::<Vec<_>>().join("/")
    };
    let subject = match field("message").as_str() {
        message if ROUTINE.contains(&message) => return None,
        "decision" => {
            // A Namespace is said to be in itself.
            let name = if field("kind") == "Namespace" {
                field("name")
            } else {
                joined(["namespace", "name"])
            };
            format!(
                "{} {} {name}",
                field("operation"),
                joined(["kind", "subresource"])
            )
        }
        "conversion" => counted(field("objects").parse().unwrap_or_default(), "object"),
        message => {
            let others = entry
                .keys()
                .filter(|key| !["timestamp", "level", "message"].contains(&key.as_str()));
            let fields: String = others
                .map(|key| format!(" {}={}", printable(key), field(key)))
                .collect();
            let level = field("level").to_lowercase();
            return Some(format!("{DIM}{level:10}{DIM:#} {message}{fields}"));
        }
    };
    let outcome = field("outcome").replace('_', " ");
    let style = match outcome.as_str() {
        "denied" | "failed" => RED,
        "would deny" | "excepted" => YELLOW,
        _ => GREEN,
    };
    let latency = entry
        .get("latency_ms")
        .and_then(Value::as_f64)
        .unwrap_or_default();
    let call = format!("{DIM}({}, {latency:.1} ms){DIM:#}", field("webhook"));
    let reason = field("reason");
    let text = format!(
        "{style}{outcome:10}{style:#} {} {call} {reason}",
        subject.trim()
    );
    Some(text.trim_end().to_owned())
}
