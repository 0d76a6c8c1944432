//! What a handler says reaches the API server in a form that it keeps.

use k8s_openapi::api::core::v1::Pod;
use kb_runtime::Routes;
use kb_runtime::prelude::*;
use kb_runtime::testing::Outcome;
use serde_json::json;

use crate::support::handlers::{Rule, apply_rule, edited, validator, with_state};
use crate::support::{block_on, creation, pod};

fn saying(verdict: fn() -> Verdict) -> Outcome {
    block_on(validator(move |_: &Pod, _| verdict()).create(pod(json!({}))))
}

fn warning_of(verdict: fn() -> Verdict) -> Outcome {
    let routes = Routes::new().validating("/", apply_rule::<Pod>).warn_only();
    let rule: Rule<Pod> = Box::new(move |_, _| verdict());
    block_on(with_state(apply_rule::<Pod>, routes, rule).create(pod(json!({}))))
}

fn two_field_errors() -> Verdict {
    let errors = [
        FieldError::required("spec.a", "set it"),
        FieldError::forbidden("spec.b", "unset it"),
    ];
    Err(deny_fields(errors).warn("careful"))
}

#[test]
fn a_reply_echoes_the_uid_and_version_and_adds_nothing() {
    for version in ["admission.k8s.io/v1", "admission.k8s.io/v1beta1"] {
        let mut review = creation(pod(json!({})));
        review["apiVersion"] = version.into();
        let outcome = block_on(validator(|_: &Pod, _| Ok(allow())).review(review.to_string()));
        let response = json!({"uid": "the-uid", "allowed": true});
        assert_eq!(
            outcome.reply(),
            &json!({"apiVersion": version, "kind": "AdmissionReview", "response": response})
        );
    }
}

#[test]
fn a_patch_is_base64_and_comes_with_its_type() {
    let outcome = edited(pod(json!({})), |pod: &mut Pod| pod.spec = None);
    assert_eq!(
        outcome.reply()["response"]["patch"],
        "W3sib3AiOiJyZW1vdmUiLCJwYXRoIjoiL3NwZWMifV0="
    );
    assert_eq!(outcome.reply()["response"]["patchType"], "JSONPatch");
    let untouched = edited(pod(json!({})), |_: &mut Pod| {});
    assert!(!untouched.reply().to_string().contains("patch"));
}

#[test]
fn a_mutator_that_denies_sends_no_patch() {
    async fn edit_then_deny(pod: &mut Pod, _: &Request<Pod>, _: &()) -> Verdict {
        pod.spec = None;
        Err(deny("no"))
    }
    let webhook = with_state(
        edit_then_deny,
        Routes::new().mutating("/", edit_then_deny),
        (),
    );
    assert!(
        block_on(webhook.create(pod(json!({}))))
            .assert_denied("no")
            .patch()
            .is_empty()
    );
}

#[test]
fn a_denial_has_a_code_and_its_reason() {
    let status = |outcome: Outcome| {
        let status = &outcome.reply()["response"]["status"];
        json!([status["code"], status["reason"], status["message"]])
    };
    assert_eq!(
        status(saying(|| Err(deny("no")))),
        json!([403, "Forbidden", "no"])
    );
    assert_eq!(
        status(saying(|| Err(deny("no").code(409)))),
        json!([409, "Conflict", "no"])
    );
    assert_eq!(
        status(saying(|| Err(deny("no").code(200)))),
        json!([400, "BadRequest", "no"])
    );
    assert_eq!(
        status(saying(|| Err(deny("")))),
        json!([403, "Forbidden", "Pod \"web\" is not allowed"])
    );
}

#[test]
fn field_errors_are_causes_that_kubectl_prints() {
    let outcome = saying(two_field_errors);
    outcome.assert_denied(r#"Pod "web" is invalid: [spec.a: set it, spec.b: unset it]"#);
    let status = &outcome.reply()["response"]["status"];
    assert_eq!(
        (&status["code"], &status["reason"]),
        (&json!(422), &json!("Invalid"))
    );
    let causes = json!([
        {"field": "spec.a", "message": "set it", "reason": "FieldValueRequired"},
        {"field": "spec.b", "message": "unset it", "reason": "FieldValueForbidden"},
    ]);
    assert_eq!(
        status["details"],
        json!({"kind": "Pod", "name": "web", "causes": causes})
    );
    assert_eq!(outcome.warnings(), ["careful"]);
}

#[test]
fn warnings_lose_their_control_characters_but_not_their_text() {
    let outcome = saying(|| Ok(allow().warn("one\r\ntwo\tthree\n").warn("one").warn("")));
    assert_eq!(outcome.warnings(), ["one", "two three"]);
}

#[test]
fn warnings_past_the_api_servers_budget_are_counted() {
    let outcome = saying(|| {
        Ok((0..10).fold(allow(), |allow, number| {
            allow.warn(format!("{number}{}", "é".repeat(999)))
        }))
    });
    let warnings = outcome.warnings();
    assert!(warnings.concat().chars().count() <= 4096);
    assert_eq!(warnings[3].chars().count(), 1000);
    assert!(warnings[4].ends_with('…'));
    assert_eq!(warnings[5..], ["and 5 more, which did not fit"]);
}

#[test]
fn audit_keys_are_made_valid_and_no_value_is_lost() {
    let outcome = saying(|| {
        Ok(allow()
            .audit("/my key!", "1")
            .audit("my-key", "2")
            .audit("k".repeat(70), "3")
            .audit("", "4"))
    });
    assert_eq!(
        json!(outcome.audit_annotations()),
        json!({"my-key": "1; 2", "k".repeat(63): "3", "note": "4"})
    );
}

#[test]
fn warn_only_turns_a_denial_into_warnings_and_an_audit_annotation() {
    let outcome = warning_of(two_field_errors);
    let warnings = [
        "careful",
        "would be denied: spec.a: set it",
        "would be denied: spec.b: unset it",
    ];
    assert_eq!(outcome.assert_allowed().warnings(), warnings);
    assert!(outcome.audit_annotations()["would-deny"].contains("spec.a: set it"));
    assert_eq!(
        warning_of(|| Err(deny("no"))).assert_allowed().warnings(),
        ["would be denied: no"]
    );
}

#[test]
fn warn_only_fails_open() {
    warning_of(|| Err(anyhow::anyhow!("broken").into()))
        .assert_allowed()
        .assert_warned("not checked: the handler failed: broken");
    warning_of(|| panic!("oops"))
        .assert_allowed()
        .assert_warned("the handler panicked: oops");
}
