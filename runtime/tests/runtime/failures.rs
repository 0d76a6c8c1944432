//! A handler that gives no verdict is a failed call, left to the `failurePolicy`.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kb_runtime::Routes;
use kb_runtime::prelude::*;
use serde_json::json;

use crate::support::handlers::{validator, with_state};
use crate::support::{block_on, creation, pod};

#[test]
fn an_error_is_an_http_500_with_a_status_that_has_its_causes() {
    let webhook = validator(|_: &Pod, _| {
        Ok("x"
            .parse::<u8>()
            .context("reading the size")
            .map(|_| allow())?)
    });
    let outcome = block_on(webhook.review(creation(pod(json!({}))).to_string()));
    outcome.assert_failed("the handler failed: reading the size: invalid digit");
    let reply = outcome.reply();
    assert_eq!(
        json!([reply["kind"], reply["code"], reply["details"]["uid"]]),
        json!(["Status", 500, "the-uid"])
    );
}

#[test]
fn the_request_after_a_panic_is_served() {
    let webhook = validator(|pod: &Pod, _| {
        Ok(allow().warn(pod.spec.clone().unwrap().hostname.expect("a hostname")))
    });
    block_on(webhook.create(pod(json!({})))).assert_failed("the handler panicked: a hostname");
    block_on(webhook.create(pod(json!({"hostname": "h"})))).assert_allowed();
}

#[test]
fn a_handler_that_never_finishes_is_stopped_at_the_deadline() {
    async fn hang(_: &Pod, _: &Request<Pod>, _: &()) -> Verdict {
        std::future::pending().await
    }
    let webhook = with_state(hang, Routes::new().validating("/", hang), ())
        .timeout(Duration::from_millis(50));
    block_on(webhook.create(pod(json!({}))))
        .assert_failed("did not finish within the timeout of 50ms");
}
