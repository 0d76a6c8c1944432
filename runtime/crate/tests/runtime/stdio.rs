//! The protocol that `kb-rs try` speaks to a project.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::process::{FIXTURE_SERVER, order};
use crate::support::{assert_contains, creation, pod};

#[test]
fn each_line_is_answered_before_the_next_is_sent() {
    let mut command = Command::new(FIXTURE_SERVER);
    let mut process = command
        .arg("--stdio")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = process.stdin.take().unwrap();
    let lines = BufReader::new(process.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let mut records =
        lines.filter_map(|line| Some(line.strip_prefix('\x1e')?.parse::<Value>().unwrap()));

    let settings = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings", "namespace": "shop"}});
    let stored = json!([{"plural": "configmaps", "object": settings}]);
    writeln!(input, "{stored}").unwrap();
    assert_eq!(records.next().unwrap()["status"], 200);
    let mut ask = |target: &str, review: String| {
        writeln!(input, "{target} {review}").unwrap();
        records.next().unwrap()
    };

    let review = creation(pod(json!({}))).to_string();
    let missing = ask("/settings", review.replace("shop", "other"));
    assert_eq!(
        missing["missing"]["handler"],
        json!(["/api/v1/namespaces/other/configmaps/settings"])
    );
    let found = ask("/settings", review.clone());
    assert_eq!(
        json!([
            found["status"],
            found["missing"]["handler"],
            found["body"]["response"]["warnings"]
        ]),
        json!([200, [], ["settings: true"]])
    );

    // An object that is yet to be admitted is found by name, but not while its own kind is tried.
    let pending = json!({"plural": "configmaps", "object": settings, "is_pending": true});
    let another = |plural| json!({"begin": {"api_version": "v1", "plural": plural}});
    for (change, is_found) in [
        (json!({"store": pending}), true),
        (another("configmaps"), false),
        (another("pods"), true),
    ] {
        let record = ask(&format!("{change}\n/settings"), review.clone());
        let warning = &record["body"]["response"]["warnings"][0];
        assert_eq!(*warning, format!("settings: {is_found}"));
    }

    let failures = [
        (
            "/obey?timeout=50ms",
            order("hang"),
            500,
            "did not finish within the timeout of 50ms",
        ),
        ("/obey", order("panic"), 500, "the handler panicked at "),
        ("/obey", "{".to_owned(), 400, "not an AdmissionReview"),
        (
            "/nowhere",
            order(""),
            404,
            "no webhook has the path /nowhere",
        ),
    ];
    for (target, review, status, reason) in failures {
        let record = ask(target, review);
        assert_eq!(record["status"], status);
        assert_contains(record["body"]["message"].as_str().unwrap(), reason);
    }

    drop(input);
    assert!(process.wait().unwrap().success());
}
