//! The protocol that `kb-rs try` speaks to a project.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::support::process::{FIXTURE_SERVER, order};
use crate::support::{assert_contains, creation, pod};

struct Peer {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Peer {
    fn start() -> Self {
        let mut process = Command::new(FIXTURE_SERVER)
            .arg("--stdio")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut peer = Self { process, lines };
        peer.send(json!({"start": {"namespace": "hooks", "policy": ""}}), "");
        assert_eq!(peer.report().0, json!({"started": {"Ok": null}}));
        peer
    }

    fn send(&mut self, order: Value, payload: &str) {
        let input = self.process.stdin.as_mut().unwrap();
        writeln!(input, "\x1e{order}\x1e{payload}").unwrap();
    }

    fn call(&mut self, path: &str, query: &str, review: &str) {
        self.send(json!({"call": {"path": path, "query": query}}), review);
    }

    fn report(&mut self) -> (Value, Value) {
        let mut lines = self.lines.by_ref().map(Result::unwrap);
        let line = lines.find(|line| line.starts_with('\x1e')).unwrap();
        let (report, payload) = line[1..].split_once('\x1e').unwrap();
        (report.parse().unwrap(), payload.parse().unwrap_or_default())
    }
}

#[test]
fn a_handlers_read_is_put_to_the_peer() {
    let mut peer = Peer::start();
    let settings =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}});
    for objects in [vec![], vec![settings.to_string()]] {
        peer.call("/settings", "", &creation(pod(json!({}))).to_string());
        let read = &peer.report().0["read"];
        assert_eq!(
            [&read["plural"], &read["namespace"], &read["name"]],
            ["configmaps", "shop", "settings"]
        );
        peer.send(
            json!({"found": {"kind": "ConfigMap", "objects": objects}}),
            "",
        );
        let (report, body) = peer.report();
        assert_eq!(report["answered"]["status"], 200);
        let warning = format!("settings: {}", !objects.is_empty());
        assert_eq!(body["response"]["warnings"], json!([warning]));
    }
}

#[test]
fn failures_are_answered_as_over_http() {
    let mut peer = Peer::start();
    let late = "did not finish within the timeout of 50ms";
    for (path, query, review, status, reason) in [
        ("/obey", "timeout=50ms", order("hang"), 500, late),
        ("/obey", "", order("panic"), 500, "the handler panicked at "),
        ("/obey", "", "{".to_owned(), 400, "not an AdmissionReview"),
        (
            "/nowhere",
            "",
            order(""),
            404,
            "no webhook has the path /nowhere",
        ),
    ] {
        peer.call(path, query, &review);
        let (report, body) = peer.report();
        assert_eq!(report["answered"]["status"], status);
        assert_contains(body["message"].as_str().unwrap(), reason);
    }
}

#[test]
fn the_process_ends_with_its_input_even_in_a_call() {
    let mut peer = Peer::start();
    peer.call("/obey", "", &order("hang"));
    drop(peer.process.stdin.take());
    assert!(peer.process.wait().unwrap().success());
    assert!(peer.lines.all(|line| !line.unwrap().contains("answered")));
}
