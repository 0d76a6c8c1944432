//! What a handler can learn about its request.

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::autoscaling::v1::Scale;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::policy::v1::Eviction;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::DeleteOptions;
use kb_runtime::connect::PodExecOptions;
use kb_runtime::prelude::*;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::support::handlers::{mutator, validator};
use crate::support::{block_on, creation, pod, recorded_review};

/// Runs `check`, whose assertions fail the call, on a recorded review.
#[track_caller]
fn inspect<T: DeserializeOwned + Send + Sync + 'static>(name: &str, check: fn(&T, &Request<T>)) {
    let review = recorded_review(name);
    let webhook = validator(move |object, request| {
        check(object, request);
        Ok(allow())
    });
    block_on(webhook.review(review)).assert_allowed();
}

#[test]
fn a_creation_has_a_user_options_and_a_name_to_go_by() {
    inspect::<Pod>("pod-small-create", |_, request| {
        assert_eq!(request.operation(), Operation::Create);
        assert_eq!(
            (request.name(), request.namespace(), request.subresource()),
            ("web-", Some("shop"), None)
        );
        assert_eq!(request.username(), "admin");
        assert!(request.user_in_group("system:masters") && !request.user_in_group("system"));
        assert_eq!(
            request.options::<Value>().unwrap().unwrap()["fieldManager"],
            "kubectl-create"
        );
        assert!(request.old_object().unwrap().is_none() && !request.is_dry_run());
    });
}

#[test]
fn an_update_has_the_old_object() {
    inspect::<Pod>("pod-typical-update", |pod, request| {
        let old = request.old_object().unwrap().unwrap();
        assert!(old.uid() == pod.uid() && old != pod);
    });
}

#[test]
fn a_deletion_gives_the_stored_object() {
    inspect::<Pod>("pod-delete", |pod, request| {
        assert_eq!(
            (request.operation(), request.old_object().unwrap()),
            (Operation::Delete, Some(pod))
        );
        assert!(
            request
                .options::<DeleteOptions>()
                .unwrap()
                .unwrap()
                .propagation_policy
                .is_some()
        );
    });
    inspect::<Deployment>("deployment-delete-collection", |deployment, request| {
        assert_eq!(Some(request.name()), deployment.metadata.name.as_deref());
    });
}

#[test]
fn a_mutator_makes_no_patch_on_a_deletion() {
    let webhook = mutator(|pod: &mut Pod| pod.spec = None);
    block_on(webhook.delete(pod(json!({})))).assert_unchanged();
}

#[test]
fn a_deletion_with_no_object_passes_a_mutator_but_not_a_validator() {
    let mut review = creation(pod(json!({})));
    review["request"]["operation"] = "DELETE".into();
    review["request"]["object"] = Value::Null;
    block_on(mutator(|pod: &mut Pod| pod.spec = None).review(review.to_string()))
        .assert_unchanged();
    block_on(validator(|_: &Pod, _| Ok(allow())).review(review.to_string()))
        .assert_failed("the review has no object");
}

#[test]
fn subresources_have_their_own_kinds() {
    inspect::<Scale>("deployment-scale", |scale, request| {
        assert_eq!(
            (request.resource().resource.as_str(), request.subresource()),
            ("deployments", Some("scale"))
        );
        assert_eq!(request.request_kind().kind, "Scale");
        assert!(scale.spec.as_ref().unwrap().replicas.is_some());
    });
    inspect::<PodExecOptions>("pod-exec", |exec, request| {
        assert_eq!(exec.command, ["sh", "-c", "id"]);
        assert_eq!(
            (request.operation(), request.name()),
            (Operation::Connect, "typical")
        );
        assert!(request.options::<Value>().unwrap().is_none());
    });
}

#[test]
fn a_dry_run_is_seen_wherever_it_is_asked_for() {
    inspect::<Pod>("pod-dry-run", |_, request| assert!(request.is_dry_run()));
    inspect::<Eviction>("pod-eviction", |_, request| assert!(!request.is_dry_run()));
    let webhook =
        validator(|_: &Eviction, request| Err(deny(format!("dry: {}", request.is_dry_run()))));
    let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "deleteOptions": {"dryRun": ["All"]}});
    block_on(webhook.create(eviction)).assert_denied("dry: true");
}

#[test]
fn an_old_object_that_does_not_fit_matters_only_if_it_is_asked_for() {
    let (old, new) = (pod(json!({"hostname": 1})), pod(json!({})));
    block_on(validator(|_: &Pod, _| Ok(allow())).update(&old, &new)).assert_allowed();
    let curious = validator(|_: &Pod, request| Ok(request.old_object().map(|_| allow())?));
    block_on(curious.update(&old, &new))
        .assert_failed("oldObject.spec.hostname: expected a string");
}

#[test]
fn only_removing_finalizers_from_a_terminating_object_counts_as_that() {
    let webhook = validator(|_: &Pod, request| {
        if request.only_removes_finalizers() {
            Ok(allow())
        } else {
            Err(deny("checked"))
        }
    });
    let with = |finalizers: Value, terminating: bool| {
        let mut pod = pod(json!({"hostname": "h"}));
        pod["metadata"]["managedFields"] = json!([{"manager": finalizers.to_string()}]);
        pod["metadata"]["finalizers"] = finalizers;
        pod["metadata"]["deletionTimestamp"] = json!(terminating.then_some("2027-01-01T00:00:00Z"));
        pod
    };
    let old = with(json!(["a", "b"]), true);
    block_on(webhook.update(&old, with(json!(["b"]), true))).assert_allowed();
    block_on(webhook.update(&old, with(Value::Null, true))).assert_allowed();

    let also_setting = |parent: &str, key: &str| {
        let mut new = with(json!(["b"]), true);
        new[parent][key] = json!({"a": "b"});
        new
    };
    let others = [
        old.clone(),
        with(json!(["c"]), true),
        also_setting("spec", "future"),
        also_setting("metadata", "labels"),
    ];
    for new in others {
        block_on(webhook.update(&old, new)).assert_denied("checked");
    }
    block_on(webhook.update(with(json!(["a"]), false), with(json!([]), false)))
        .assert_denied("checked");
}

#[test]
fn only_new_violations_are_denied() {
    let check = |pod: &Pod| {
        let containers = pod
            .spec
            .iter()
            .flat_map(|spec| &spec.containers)
            .enumerate();
        let bad = containers.filter(|(_, container)| container.name.starts_with("bad"));
        bad.map(|(index, container)| {
            FieldError::invalid(format!("spec.containers[{index}]"), &container.name)
        })
        .collect()
    };
    let webhook = validator(move |pod, request| request.deny_new_violations(pod, check));
    let with = |names: &[&str]| {
        pod(
            json!({"containers": names.iter().map(|name| json!({"name": name})).collect::<Value>()}),
        )
    };
    let old = with(&["bad-1"]);

    block_on(webhook.create(&old)).assert_denied("bad-1");
    block_on(webhook.update(&old, with(&["good", "bad-1"]))).assert_allowed();
    block_on(webhook.update(&old, with(&["bad-1", "bad-1"]))).assert_denied("spec.containers[1]");
    let outcome = block_on(webhook.update(&old, with(&["bad-2", "bad-1"])));
    assert_eq!(
        outcome.field_errors(),
        [FieldError::invalid("spec.containers[0]", "bad-2")]
    );
}

#[test]
fn a_request_prints_without_its_objects() {
    let webhook = validator(|_: &Pod, request| Err(deny(format!("{request:?}"))));
    let object = pod(json!({"hostname": "hunter2"}));
    let outcome = block_on(webhook.update(&object, &object));
    assert!(
        !outcome
            .assert_denied("name: \"web\"")
            .message()
            .unwrap()
            .contains("hunter2")
    );
}
