//! Bundles: one call gives what their members would give, each called alone.

use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::support::http::Response;
use crate::support::process::{Server, eventually};
use crate::support::{any_json, assert_contains, creation, seeded};

/// An object that tells each of the three members what to do.
fn telling([zero, one, two]: [&str; 3]) -> Value {
    let annotations = json!({"do-0": zero, "do-1": one, "do-2": two});
    let metadata = json!({"name": "web", "namespace": "shop", "annotations": annotations});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
}

fn send(server: &Server, path: &str, object: &Value) -> Response {
    server.post(path, &creation(object.clone()).to_string())
}

#[track_caller]
fn denial(response: &Response) -> Value {
    let answer = response.json()["response"].take();
    assert_eq!(answer["allowed"], false, "{response:?}");
    answer["status"].clone()
}

#[track_caller]
fn patched(mut object: Value, response: &Response) -> Value {
    response.assert_allowed();
    if let Some(encoded) = response.json()["response"]["patch"].as_str() {
        let patch: json_patch::Patch =
            serde_json::from_slice(&BASE64_STANDARD.decode(encoded).unwrap()).unwrap();
        json_patch::patch(&mut object, &patch).unwrap();
    }
    object
}

#[test]
fn every_denial_comes_at_once_with_its_handlers_name() {
    let server = Server::start(&[]);
    let response = send(&server, "/checks", &telling(["field"; 3]));
    let status = denial(&response);
    assert_eq!(status["code"], 422);
    let cause = |field: &str, name: &str| {
        let message = format!("is wrong [{name}.test.example.com]");
        json!({"field": field, "message": message, "reason": "FieldValueInvalid"})
    };
    assert_eq!(
        status["details"]["causes"],
        json!([cause("do-0", "zero"), cause("do-1", "one")])
    );
    assert_eq!(
        response.json()["response"]["warnings"],
        json!(["would be denied: do-2: is wrong"])
    );

    // With 422, kubectl would print only the field error.
    let status = denial(&send(&server, "/checks", &telling(["field", "deny", ""])));
    assert_eq!(status["code"], 403);
    assert_eq!(
        status["message"],
        "[zero.test.example.com] ConfigMap \"web\" is invalid: do-0: is wrong\n\
         [one.test.example.com] told to\ndeny"
    );
    let metrics = server.metrics();
    for series in [
        r#"requests_total{webhook="/check-1",outcome="denied"} 2"#,
        r#"requests_total{webhook="/check-2",outcome="would_deny"} 1"#,
        r#"requests_total{webhook="/check-2",outcome="allowed"} 1"#,
    ] {
        assert_contains(&metrics, series);
    }

    let status = denial(&send(
        &server,
        "/changes",
        &telling(["deny", "label", "field"]),
    ));
    for name in ["[/change-0] told", "[last.test.example.com] ConfigMap"] {
        assert_contains(status["message"].as_str().unwrap(), name);
    }
}

#[test]
fn validators_share_one_decoded_object_and_keep_their_annotations() {
    let mut object = telling([""; 3]);
    object["metadata"]["annotations"]["tell-address"] = "".into();
    let response = send(&Server::start(&[]), "/checks", &object).json()["response"].take();
    // Equal warnings become one.
    assert_eq!(response["warnings"].as_array().unwrap().len(), 1);
    assert_eq!(
        response["auditAnnotations"],
        json!({"zero.told": "yes", "one.told": "yes", "check-2.told": "yes"})
    );
}

#[test]
fn one_members_failure_changes_no_others_verdict() {
    let server = Server::start(&["--threads=1"]);
    let ask = |path: &str, orders| send(&server, &format!("{path}?timeout=2s"), &telling(orders));
    for (fault, reason) in [
        ("fail", "the handler failed"),
        ("panic", "the handler panicked"),
        ("block", "the handler did not finish"),
    ] {
        let status = denial(&ask("/open-checks", [fault, "deny", ""]));
        assert_eq!(status["message"], "[one.test.example.com] told to\ndeny");
        ask("/checks", ["", fault, ""])
            .assert_refused(500, &format!("[one.test.example.com] {reason}"));

        let orders = [fault, "label", ""];
        let response = send(&server, "/open-changes?timeout=6s", &telling(orders));
        let labels = &patched(telling(orders), &response)["metadata"]["labels"];
        assert_eq!(*labels, json!({"seen": "yes"}));
        assert_contains(&response.body, &format!("skipped: [/change-0] {reason}"));
    }
    let status = denial(&ask("/checks", ["hang", "deny", "hang"]));
    for part in ["did not finish", "told to"] {
        assert_contains(status["message"].as_str().unwrap(), part);
    }
    ask("/checks", ["", "", "panic"]).assert_allowed();
    ask("/changes", ["label", "fail", ""]).assert_refused(500, "[/change-1] the handler failed");
    server
        .post("/checks", "{}")
        .assert_refused(400, "not an AdmissionReview");
}

#[test]
fn a_mode_or_an_exception_is_for_one_member() {
    let policy = tempfile::NamedTempFile::new().unwrap();
    let text = "webhooks: {zero: {mode: off}, last: {mode: off}}\nexceptions:\n\
                - {webhook: one, namespace: legacy, until: 2999-01-01, reason: old}\n";
    std::fs::write(&policy, text).unwrap();
    let server = Server::start(&[&format!("--policy={}", policy.path().display())]);
    let mut object = telling(["deny", "deny", ""]);
    let status = denial(&send(&server, "/checks", &object));
    assert_eq!(status["message"], "[one.test.example.com] told to\ndeny");
    object["metadata"]["namespace"] = "legacy".into();
    let response = send(&server, "/checks", &object);
    response.assert_allowed();
    assert_contains(&response.body, r#""one.exception":"the namespace legacy"#);

    let object = telling(["", "label", "deny"]);
    let changed = patched(object.clone(), &send(&server, "/changes", &object));
    assert_eq!(changed["metadata"]["labels"], json!({"seen": "yes"}));
}

#[test]
fn a_mutator_gets_a_second_turn_only_if_its_bundle_asks_for_that() {
    let (server, object) = (Server::start(&[]), telling(["count", "label", ""]));
    let count = |path, object: &Value| {
        patched(object.clone(), &send(&server, path, object))["metadata"]["labels"]["count"].take()
    };
    assert_eq!(count("/changes", &object), "0");
    assert_eq!(count("/open-changes", &object), "1");
}

#[test]
fn an_image_whose_bundle_lacks_a_member_is_never_ready() {
    let server = Server::launch(|command, _, _| {
        command.env(
            "KB_REGISTERED_PATHS",
            "/checks /checks+/check-0 /checks+/secret",
        );
    });
    eventually("the reason", || {
        (server
            .readiness()
            .body
            .contains("does not serve /checks+/secret"))
        .then_some(())
    });
}

#[test]
fn the_one_patch_gives_the_same_object_as_the_mutators_in_turn() {
    let server = Server::start(&[]);
    let connection = std::cell::RefCell::new(server.connect());
    let through = |object: Value, path: &str| {
        let review = creation(object.clone()).to_string();
        patched(
            object,
            &connection.borrow_mut().post(path, &review).unwrap(),
        )
    };
    let some = |most| prop::collection::vec(any_json(), 0..=most);
    let cases = (any_json(), some(5), some(3));
    let outcome = TestRunner::new(seeded()).run(&cases, |(spec, list, edits)| {
        let mut object = telling(["", "label", "count"]);
        (object["spec"], object["list"], object["edits"]) = (spec, list.into(), edits.into());
        let members = ["/change-0", "/change-1", "/change-2"];
        let in_turn = members.into_iter().fold(object.clone(), through);
        prop_assert_eq!(through(object, "/changes"), in_turn);
        Ok(())
    });
    outcome.unwrap();
}
