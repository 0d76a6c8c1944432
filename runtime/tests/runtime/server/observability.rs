use serde_json::{Value, json};

use crate::support::process::{Server, order};
use crate::support::{assert_contains, creation, pod};

fn decisions(server: &mut Server) -> Vec<Value> {
    server.stop();
    server
        .log()
        .into_iter()
        .filter(|line| line["message"] == "decision")
        .collect()
}

#[test]
fn metrics_tell_the_outcomes_apart() {
    let server = Server::start(&[]);
    for action in ["", "label", "label", "deny", "fail", "panic", "panic"] {
        server.post("/obey", &order(action));
    }
    server
        .post("/warn", &creation(pod(json!({}))).to_string())
        .assert_allowed();

    let metrics = server.metrics();
    for sample in [
        r#"kb_webhook_requests_total{webhook="/obey",outcome="allowed"} 1"#,
        r#"kb_webhook_requests_total{webhook="/obey",outcome="patched"} 2"#,
        r#"kb_webhook_requests_total{webhook="/obey",outcome="denied"} 1"#,
        r#"kb_webhook_requests_total{webhook="/obey",outcome="failed"} 3"#,
        r#"kb_webhook_requests_total{webhook="/warn",outcome="would_deny"} 1"#,
        r#"kb_webhook_requests_total{webhook="/secret",outcome="failed"} 0"#,
        r#"kb_webhook_request_duration_seconds_count{webhook="/obey"} 7"#,
        "kb_webhook_ready 1",
        r#"kb_webhook_certificate_expiry_timestamp_seconds{certificate="serving"} 32503680000"#,
    ] {
        assert_contains(&metrics, sample);
    }
    assert!(!metrics.contains("shop"));
}

#[test]
fn by_default_only_denials_and_failures_are_logged() {
    let mut server = Server::start(&[]);
    for action in ["", "deny", "panic"] {
        server.post("/obey", &order(action));
    }
    let [denial, failure] = &decisions(&mut server)[..] else {
        panic!("{}", server.log_text())
    };
    assert_eq!([&denial["level"], &denial["outcome"]], ["INFO", "denied"]);
    assert_eq!(
        json!([failure["level"], failure["uid"]]),
        json!(["ERROR", "the-uid"])
    );
    assert_contains(failure["reason"].as_str().unwrap(), "fixture_server.rs:");
}

#[test]
fn each_decision_can_be_logged() {
    let mut server = Server::start(&["--log-decisions"]);
    server.post("/obey", &order("deny"));
    let line = &decisions(&mut server)[0];
    let fields = [
        "webhook",
        "operation",
        "kind",
        "namespace",
        "name",
        "outcome",
        "reason",
    ]
    .map(|key| &line[key]);
    assert_eq!(
        json!(fields),
        json!([
            "/obey",
            "CREATE",
            "ConfigMap",
            "shop",
            "settings",
            "denied",
            "told to\ndeny"
        ])
    );
    assert!(line["latency_ms"].is_number());
}

#[test]
fn a_handlers_text_cannot_start_a_line_of_a_text_log() {
    let mut server = Server::start(&["--log-format=text", "--log-decisions"]);
    server.post("/obey", &order("deny"));
    server.stop();
    assert_contains(&server.log_text(), r#"reason="told to\ndeny""#);
}

#[test]
fn a_secrets_values_are_never_logged() {
    let mut server = Server::start(&["--log-decisions", "--log-level=trace"]);
    let secret = |action: &str| {
        let metadata = json!({"annotations": {"do": action}});
        creation(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"password": "hunter2!"}})).to_string()
    };
    server
        .post("/secret", &secret(""))
        .assert_refused(500, "data.password");
    server
        .post("/obey", &secret("fail"))
        .assert_refused(500, "hunter2");
    server
        .post("/obey", &secret("panic"))
        .assert_refused(500, "hunter2");
    server
        .post("/secret", &secret("").replace("}}}", ""))
        .assert_refused(400, "malformed JSON");
    assert_eq!(decisions(&mut server).len(), 4);
    assert!(!server.log_text().contains("hunter2"));
}

/// Makes `/obey` fail until one of its lines has been dropped, and returns how often that took.
fn fail_until_limited(server: &Server) -> usize {
    let mut connection = server.connect();
    let is_limited = |_: &usize| {
        assert_eq!(
            connection.post("/obey", &order("fail")).unwrap().status,
            500
        );
        server
            .metrics()
            .contains("kb_webhook_log_lines_repeated_total 1\n")
    };
    (1..1000).find(is_limited).expect("no line was dropped")
}

#[test]
fn repeated_lines_are_limited_and_counted_and_hide_no_other_webhooks() {
    let mut server = Server::start(&[]);
    let failures = fail_until_limited(&server);
    assert!(failures > 100);
    server
        .post("/secret", "{")
        .assert_refused(400, "not an AdmissionReview");
    assert_eq!(server.logged("dropped log lines")["repeated"], 1);

    let lines = decisions(&mut server);
    assert_eq!(lines.len(), failures);
    assert_eq!(lines[failures - 1]["webhook"], "/secret");
}

#[test]
fn no_decision_is_dropped_when_all_are_asked_for() {
    let mut server = Server::start(&["--log-decisions"]);
    let mut connection = server.connect();
    for _ in 0..250 {
        connection
            .post("/obey", &order(""))
            .unwrap()
            .assert_allowed();
    }
    assert_eq!(decisions(&mut server).len(), 250);
}
