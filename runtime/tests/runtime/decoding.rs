//! Whatever Kubernetes accepts reaches the handler, and a real mismatch names its field.

use k8s_openapi::api::apps::v1::DaemonSet;
use k8s_openapi::api::core::v1::{ConfigMap, Pod, Secret};
use kb_runtime::prelude::*;
use kb_runtime::testing::Outcome;
use proptest::prelude::*;
use proptest::sample::Index;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::patches::Widget;
use crate::support::handlers::{mutator, validator};
use crate::support::{any_json, block_on, creation, pod, seeded, widget};

fn decoded<T: DeserializeOwned + Send + Sync + 'static>(
    object: Value,
    check: impl Fn(&T) + Send + Sync + 'static,
) -> Outcome {
    block_on(
        validator(move |object: &T, _| {
            check(object);
            Ok(allow())
        })
        .create(object),
    )
}

/// Has a handler compare what it gets for the JSON `text` with `wanted`.
fn assert_reads(text: &str, wanted: Value) {
    let review = creation(widget("HERE".into()))
        .to_string()
        .replace("\"HERE\"", text);
    let webhook = validator(move |widget: &Widget<Value>, _| {
        assert_eq!(widget.spec, wanted);
        Ok(allow())
    });
    block_on(webhook.review(review)).assert_allowed();
}

#[test]
fn null_is_the_zero_value() {
    let spec = json!({"template": {"spec": {"containers": null}}});
    decoded(
        json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "spec": spec}),
        |set: &DaemonSet| {
            assert_eq!(
                set.spec.clone().unwrap().template.spec.unwrap().containers,
                []
            );
        },
    )
    .assert_allowed();
    decoded(
        json!({"apiVersion": "v1", "kind": "Secret", "data": {"k": null}}),
        |secret: &Secret| {
            assert_eq!(secret.data.as_ref().unwrap()["k"].0, b"");
        },
    )
    .assert_allowed();
    decoded(
        json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"k": null}}),
        |map: &ConfigMap| {
            assert_eq!(map.data.as_ref().unwrap()["k"], "");
        },
    )
    .assert_allowed();
    decoded(
        widget(json!([null, null, null])),
        |widget: &Widget<(bool, i32, Vec<u8>)>| {
            assert_eq!(widget.spec, (false, 0, Vec::new()));
        },
    )
    .assert_allowed();
}

#[test]
fn a_quantity_may_be_a_number() {
    decoded(
        pod(json!({"overhead": {"cpu": 2, "memory": 0.5}})),
        |pod: &Pod| {
            let overhead = pod.spec.clone().unwrap().overhead.unwrap();
            assert_eq!([&overhead["cpu"].0, &overhead["memory"].0], ["2", "0.5"]);
        },
    )
    .assert_allowed();
}

#[test]
fn a_mismatch_names_its_field() {
    let spec =
        json!({"containers": [{"name": "a"}, {"name": "b", "ports": [{"containerPort": "http"}]}]});
    decoded(pod(spec), |_: &Pod| {})
        .assert_failed("spec.containers[1].ports[0].containerPort: expected i32, found a string");
}

#[test]
fn a_missing_field_is_named() {
    #[derive(Deserialize)]
    struct Spec {
        #[serde(rename = "size")]
        _size: u8,
    }
    decoded(widget(json!({})), |_: &Widget<Spec>| {}).assert_failed("spec.size: missing");
}

#[test]
fn an_error_quotes_no_value() {
    let wrong = [
        ("data.password", json!({"data": {"password": "hunter2!"}})),
        ("data", json!({"data": "hunter2!"})),
        ("immutable", json!({"immutable": "hunter2!"})),
        (
            "metadata.creationTimestamp",
            json!({"metadata": {"creationTimestamp": "hunter2!"}}),
        ),
    ];
    for (field, mut secret) in wrong {
        secret["apiVersion"] = "v1".into();
        secret["kind"] = "Secret".into();
        let outcome = decoded(secret, |_: &Secret| {});
        assert!(
            !outcome
                .assert_failed(&format!("{field}: "))
                .reply()
                .to_string()
                .contains("hunter2")
        );
    }
}

#[test]
fn escapes_are_read_as_go_reads_them() {
    assert_reads(
        r#""\u003c\ud83d\ude00\/\b\f\r\ud83dx""#,
        "<😀/\u{8}\u{c}\r\u{fffd}x".into(),
    );
}

#[test]
fn nesting_is_limited_only_where_it_is_decoded() {
    let nested = |depth| {
        let lists = format!("{}{}", "[".repeat(depth), "]".repeat(depth));
        creation(pod(json!({"future": "HERE"})))
            .to_string()
            .replace("\"HERE\"", &lists)
    };
    let untyped = validator(|_: &DynamicObject, _| Ok(allow()));
    block_on(untyped.review(nested(190))).assert_allowed();
    block_on(untyped.review(nested(100_000))).assert_failed("nested more than 200 levels deep");
    block_on(validator(|_: &Pod, _| Ok(allow())).review(nested(100_000))).assert_allowed();
}

#[test]
fn a_body_that_is_not_a_review_is_refused_with_the_reason() {
    let without = |key: &str| {
        let mut review = creation(pod(json!({})));
        review["request"].as_object_mut().unwrap().remove(key);
        review.to_string().into_bytes()
    };
    let good = creation(pod(json!({}))).to_string();
    let cases = [
        (Vec::new(), "malformed JSON at byte 0"),
        (vec![0xff], "not UTF-8"),
        (format!("{good}x").into(), "malformed JSON"),
        (
            good.replace("k8s.io/v1", "k8s.io/v9").into(),
            "apiVersion: expected admission.k8s.io/v1",
        ),
        (
            good.replace("CREATE", "PATCH").into(),
            "request.operation: expected one of CREATE",
        ),
        (without("uid"), "request.uid: missing"),
        (without("kind"), "request.kind: missing"),
    ];
    let webhook = validator(|_: &Pod, _| Ok(allow()));
    for (body, reason) in cases {
        assert_eq!(
            block_on(webhook.review(body)).assert_failed(reason).code(),
            Some(400)
        );
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_handler_sees_what_serde_json_wrote(value in any_json()) {
        assert_reads(&format!("{value}"), value.clone());
        assert_reads(&format!("{value:#}"), value);
    }

    #[test]
    fn any_unknown_field_is_passed_over_whatever_its_alignment(value in any_json(), padding in 0..64_usize) {
        let mut object = widget("found".into());
        object["future"] = json!([" ".repeat(padding), value]);
        decoded(object, |widget: &Widget<String>| assert_eq!(widget.spec, "found")).assert_allowed();
    }

    #[test]
    fn a_damaged_review_never_causes_a_panic(value in any_json(), at: Index, junk in r#"[\\"{}\[\],:nu0é-]{0,2}"#, cut in 0..3_usize) {
        let mut body = creation(widget(value)).to_string().into_bytes();
        let start = at.index(body.len() - cut);
        body.splice(start..start + cut, junk.bytes());
        let outcome = block_on(mutator(|widget: &mut Value| *widget = json!({"spec": [1]})).review(body));
        prop_assert!(outcome.is_allowed() || !outcome.message().unwrap().contains("panicked"), "{}", outcome);
    }
}
