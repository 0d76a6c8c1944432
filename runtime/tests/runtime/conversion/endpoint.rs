//! `/convert` and `--print-crds` on a real process, which has no cluster to talk to.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::assert_contains;
use crate::support::http::post_head;
use crate::support::process::{FIXTURE_SERVER, Server, order};

fn widget(version: &str, name: &str, spec: Value) -> Value {
    json!({
        "apiVersion": format!("shop.example.com/{version}"),
        "kind": "Widget",
        "metadata": {"name": name, "namespace": "shop"},
        "spec": spec,
    })
}

/// With its members in the API server's order. `objects` is the text between the list's brackets.
fn review(version: &str, objects: &str) -> String {
    format!(
        r#"{{"kind":"ConversionReview","apiVersion":"apiextensions.k8s.io/v1","request":{{"uid":"the-uid","desiredAPIVersion":"shop.example.com/{version}","objects":[{objects}]}}}}"#
    )
}

fn convert(server: &Server, version: &str, objects: &[Value]) -> Value {
    let objects: Vec<_> = objects.iter().map(Value::to_string).collect();
    let response = server.post("/convert?timeout=30s", &review(version, &objects.join(",")));
    assert_eq!(response.status, 200, "{}", response.body);
    let mut reply = response.json();
    assert_eq!(reply["apiVersion"], "apiextensions.k8s.io/v1");
    assert_eq!(reply["kind"], "ConversionReview");
    assert_eq!(reply["response"]["uid"], "the-uid");
    reply["response"].take()
}

#[test]
fn a_batch_mixes_versions_and_keeps_its_order() {
    let server = Server::start(&[]);
    let response = convert(
        &server,
        "v1",
        &[
            widget("v3", "a", json!({"scale": {"replicas": 1}})),
            widget("v1", "b", json!({"size": 2})),
            widget("v2", "c", json!({"replicas": 3})),
        ],
    );
    assert_eq!(response["result"], json!({"status": "Success"}));
    let expected = [("a", 1), ("b", 2), ("c", 3)]
        .map(|(name, size)| widget("v1", name, json!({"size": size})));
    assert_eq!(response["convertedObjects"], json!(expected));
    assert_contains(
        &server.metrics(),
        r#"kb_webhook_requests_total{webhook="/convert",outcome="converted"} 1"#,
    );
}

#[test]
fn one_spokes_own_fields_survive_in_another() {
    let server = Server::start(&[]);
    let v3 = widget(
        "v3",
        "a",
        json!({"color": "red", "scale": {"replicas": 1, "most": 9}}),
    );
    let mut v1 = convert(&server, "v1", std::slice::from_ref(&v3))["convertedObjects"][0].take();
    assert_eq!(v1["spec"], json!({"size": 1}));
    v1["spec"]["legacy"] = json!("old");
    let returned = convert(&server, "v3", &[v1])["convertedObjects"][0].take();
    assert_eq!(returned["spec"], v3["spec"]);
    assert_eq!(
        returned["metadata"]["annotations"]["kept.kb-rs/spec.legacy"],
        r#"{"spec.legacy":"old"}"#
    );
}

#[test]
fn a_failure_names_the_object_and_quotes_no_value() {
    let server = Server::start(&[]);
    let good = widget("v1", "good", json!({"timeout": "1s"}));
    for (timeout, reason) in [
        ("hunter2s", "spec.timeout: not a number of seconds"),
        (
            "hunter2",
            "spec.timeout: the conversion function returned an error",
        ),
        ("panic hunter2", "the conversion function panicked at "),
    ] {
        let bad = widget("v1", "bad", json!({"timeout": timeout}));
        let response = convert(&server, "v2", &[good.clone(), bad, good.clone()]);
        assert_eq!(response["result"]["status"], "Failure");
        assert_eq!(response["convertedObjects"], json!([]));
        let message = response["result"]["message"].as_str().unwrap();
        assert_contains(
            message,
            &format!("cannot convert Widget shop/bad to shop.example.com/v2: {reason}"),
        );
        assert!(!message.contains("hunter2"), "{message}");
        server.logged(reason);
    }
    assert!(!server.log_text().contains("hunter2"));
    assert_contains(
        &server.metrics(),
        r#"{webhook="/convert",outcome="failed"} 3"#,
    );
    assert_eq!(
        convert(&server, "v2", &[good])["result"]["status"],
        "Success"
    );
}

#[test]
fn conversion_does_not_wait_for_the_state() {
    let server = Server::launch(|command, folder, authority| {
        authority.issue().mount(folder);
        command
            .env("NEVER_START", "")
            .arg("--webhook-cert-path")
            .arg(folder);
    });
    let response = convert(&server, "v2", &[widget("v1", "a", json!({"size": 1}))]);
    assert_eq!(
        response["convertedObjects"][0]["spec"],
        json!({"replicas": 1})
    );
    server
        .post("/obey", &order(""))
        .assert_refused(503, "still starting");
}

#[test]
fn an_unknown_version_is_a_failure() {
    let server = Server::start(&[]);
    for (from, to) in [("v1", "v9"), ("v9", "v1")] {
        let response = convert(&server, to, &[widget(from, "a", json!({}))]);
        assert_contains(
            response["result"]["message"].as_str().unwrap(),
            "knows no Widget in shop.example.com/v9",
        );
    }
}

#[test]
fn a_dropped_field_is_logged_and_counted() {
    let server = Server::start(&[]);
    let response = convert(
        &server,
        "v1",
        &[widget("v2", "big", json!({"color": "x".repeat(300_000)}))],
    );
    let mut expected = widget("v1", "big", json!({}));
    expected["metadata"]["labels"] = json!({"kept.kb-rs/no-room-for": "spec.color"});
    assert_eq!(response["convertedObjects"], json!([expected]));
    server.logged("Widget shop/big: the annotations have no room to keep spec.color");
    assert_contains(
        &server.metrics(),
        r#"conversion_dropped_fields_total{webhook="/convert"} 1"#,
    );
}

#[test]
fn members_may_come_in_any_order() {
    let object = widget("v1", "a", json!({"size": 1}));
    let body = format!(
        r#"{{ "request": {{"objects": [ {object:#} ], "uid": "u", "desiredAPIVersion": "shop.example.com/v2"}} }}"#
    );
    let reply = Server::start(&[]).post("/convert", &body).json();
    assert_eq!(
        reply["response"]["convertedObjects"],
        json!([widget("v2", "a", json!({"replicas": 1}))])
    );
}

#[test]
fn what_is_not_a_review_is_refused() {
    let server = Server::start(&[]);
    server
        .post("/convert", "{}")
        .assert_refused(400, "no request.uid");
    server
        .post("/convert", &review("v1", "{"))
        .assert_refused(400, "malformed JSON");
    let mut connection = server.connect();
    connection.send(&post_head("/convert", 129 << 20)).unwrap();
    connection
        .response()
        .unwrap()
        .assert_refused(413, "128 MiB");
}

#[cfg(target_os = "linux")]
#[test]
fn ten_thousand_objects_of_ten_kilobytes_take_half_the_memory_limit() {
    let object = widget(
        "v2",
        "a",
        json!({"replicas": 1, "color": "red", "image": "x".repeat(10_000)}),
    );
    let server = Server::start(&[]);
    let response = server.post(
        "/convert",
        &review("v1", &vec![object.to_string(); 10_000].join(",")),
    );
    assert_eq!(response.body.matches(r#""size":1"#).count(), 10_000);
    assert!(server.peak_memory() < 256, "{} MiB", server.peak_memory());
}

#[cfg(target_os = "linux")]
#[test]
fn a_lone_large_review_may_have_a_larger_reply() {
    // An annotation escapes each quote again.
    let object = widget("v2", "a", json!({"color": "\"abc".repeat(20_000)})).to_string();
    let count = (110 << 20) / object.len();
    let server = Server::start(&[]);
    let response = server.post(
        "/convert?timeout=30s",
        &review("v1", &vec![object; count].join(",")),
    );
    assert_eq!(response.status, 200, "{}", response.body);
    assert!(response.body.len() > 150 << 20);
    assert_eq!(
        response.body.matches("kept.kb-rs/spec.color").count(),
        count
    );
    assert!(server.peak_memory() < 400, "{} MiB", server.peak_memory());
}

#[test]
fn a_reply_that_can_never_fit_is_a_failure_with_a_fix() {
    let object = widget("v2", "a", json!({"image": "x".repeat(100_000)}));
    let server = Server::start(&["--memory-limit-mib=16"]);
    let message = convert(&server, "v1", &vec![object.clone(); 70])["result"]["message"].take();
    assert_contains(
        message.as_str().unwrap(),
        "larger than 12 MiB together; list them in smaller pages",
    );
    assert_eq!(
        convert(&server, "v1", &vec![object; 50])["result"]["status"],
        "Success"
    );
}

#[test]
fn each_version_has_a_crd_printed() {
    let output = Command::new(FIXTURE_SERVER)
        .arg("--print-crds")
        .env_clear()
        .output()
        .unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
    let crds: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
    let versions: Vec<_> = crds
        .iter()
        .map(|crd| &crd["spec"]["versions"][0]["name"])
        .collect();
    assert_eq!(versions, ["v1", "v2", "v3"]);
}
