use serde_json::{Value, json};

use crate::support::process::{Server, order};
use crate::support::{assert_contains, creation, pod};

fn decisions(server: &Server) -> Vec<Value> {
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
        r#"kb_webhook_certificate_expiry_timestamp_seconds{certificate="serving"} 32503680000"#,
    ] {
        assert_contains(&metrics, sample);
    }
    assert!(!metrics.contains("shop"));
}

#[test]
fn by_default_only_failures_are_logged() {
    let server = Server::start(&[]);
    for action in ["", "deny", "panic"] {
        server.post("/obey", &order(action));
    }
    let [failure] = &decisions(&server)[..] else {
        panic!("{}", server.log_text())
    };
    assert_eq!(
        json!([failure["level"], failure["uid"]]),
        json!(["ERROR", "the-uid"])
    );
    assert_contains(failure["reason"].as_str().unwrap(), "fixture_server.rs:");
}

#[test]
fn each_decision_can_be_logged() {
    let server = Server::start(&["--log-decisions"]);
    server.post("/obey", &order("deny"));
    let line = &decisions(&server)[0];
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
    let server = Server::start(&["--log-format=text", "--log-decisions"]);
    server.post("/obey", &order("deny"));
    assert_contains(&server.log_text(), r#"reason="told to\ndeny""#);
}

#[test]
fn a_secrets_values_are_never_logged() {
    let server = Server::start(&["--log-decisions", "--log-level=trace"]);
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
    assert_eq!(decisions(&server).len(), 4);
    assert!(!server.log_text().contains("hunter2"));
}
