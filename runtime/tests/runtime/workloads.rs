//! One handler for every Pod template, kept from the requests where it would do harm.

use k8s_openapi::api::core::v1::PodTemplateSpec;
use kb_runtime::Routes;
use kb_runtime::prelude::*;
use kb_runtime::testing::Webhook;
use serde_json::{Value, json};

use crate::support::handlers::{Edit, Rule, apply_edit, apply_rule, with_state};
use crate::support::{block_on, recorded_review};

type Template = PodTemplateSpec;

/// The API version, the kind, and where it keeps its template.
const KINDS: [(&str, &str, &str); 9] = [
    ("v1", "Pod", ""),
    ("v1", "PodTemplate", "template."),
    ("v1", "ReplicationController", "spec.template."),
    ("apps/v1", "Deployment", "spec.template."),
    ("apps/v1", "ReplicaSet", "spec.template."),
    ("apps/v1", "StatefulSet", "spec.template."),
    ("apps/v1", "DaemonSet", "spec.template."),
    ("batch/v1", "Job", "spec.template."),
    ("batch/v1", "CronJob", "spec.jobTemplate.spec.template."),
];

fn workload(kind: &str, image: &str) -> Value {
    let (api_version, _, prefix) = KINDS.into_iter().find(|known| known.1 == kind).unwrap();
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web"}});
    let template = prefix
        .split_terminator('.')
        .fold(&mut object, |parent, key| &mut parent[key]);
    template["spec"] = json!({"containers": [{"name": "app", "image": image, "future": 1}]});
    object
}

fn with_metadata(mut object: Value, key: &str, value: Value) -> Value {
    object["metadata"][key] = value;
    object
}

fn controlled(object: Value) -> Value {
    with_metadata(
        object,
        "ownerReferences",
        json!([{"kind": "Deployment", "name": "web", "controller": true}]),
    )
}

fn debugged(mut pod: Value, images: &[&str]) -> Value {
    let container = |(index, image)| json!({"name": format!("debug-{index}"), "image": image, "targetContainerName": "app"});
    pod["spec"]["ephemeralContainers"] = images.iter().enumerate().map(container).collect();
    pod
}

fn validator(errors: fn(&Template) -> Vec<FieldError>) -> Webhook<Rule<Template>> {
    let rule: Rule<Template> = Box::new(move |template, _| match errors(template) {
        errors if errors.is_empty() => Ok(allow()),
        errors => Err(deny_fields(errors)),
    });
    with_state(
        apply_rule::<Template>,
        Routes::new().validating_workloads("/", apply_rule::<Template>),
        rule,
    )
}

fn bad_images(template: &Template) -> Vec<FieldError> {
    all_containers(template)
        .filter(|(_, container)| container.image.as_deref() == Some("bad"))
        .map(|(path, _)| FieldError::invalid(format!("{path}.image"), "is bad"))
        .collect()
}

fn bad_regular_images(template: &Template) -> Vec<FieldError> {
    bad_images(template)
        .into_iter()
        .filter(|error| error.field.starts_with("spec.containers"))
        .collect()
}

fn mirror() -> Webhook<Edit<Template>> {
    let edit: Edit<Template> = Box::new(|template| {
        containers_mut(template)
            .for_each(|(_, container)| container.image = Some("mirrored".into()));
    });
    with_state(
        apply_edit::<Template>,
        Routes::new().mutating_workloads("/", apply_edit::<Template>),
        edit,
    )
}

#[test]
fn each_kind_is_denied_at_its_own_field_path() {
    let webhook = validator(bad_images);
    for (_, kind, prefix) in KINDS {
        let (good, bad) = (workload(kind, "good"), workload(kind, "bad"));
        let error = [FieldError::invalid(
            format!("{prefix}spec.containers[0].image"),
            "is bad",
        )];
        block_on(webhook.create(&good)).assert_allowed();
        assert_eq!(block_on(webhook.create(&bad)).field_errors(), error);
        assert_eq!(block_on(webhook.update(&good, &bad)).field_errors(), error);
    }
}

#[test]
fn a_workload_that_predates_the_rule_can_be_scaled_labelled_and_deleted() {
    let webhook = validator(bad_images);
    for (_, kind, _) in KINDS {
        let old = with_metadata(workload(kind, "bad"), "finalizers", json!(["a"]));
        let mut new = with_metadata(workload(kind, "bad"), "labels", json!({"a": "b"}));
        if kind != "Pod" {
            new["spec"]["replicas"] = 0.into();
        }
        block_on(webhook.update(&old, &new)).assert_allowed();
        block_on(webhook.delete(&old)).assert_allowed();
    }
    block_on(webhook.create("{apiVersion: autoscaling/v1, kind: Scale}")).assert_allowed();
}

#[test]
fn relabelling_a_pod_cannot_break_a_rule_about_labels() {
    let webhook = validator(
        |template| match template.metadata.as_ref().unwrap().labels {
            Some(_) => Vec::new(),
            None => vec![FieldError::required("metadata.labels", "needs labels")],
        },
    );
    let bare = workload("Pod", "good");
    let labelled = with_metadata(bare.clone(), "labels", json!({"team": "a"}));
    block_on(webhook.update(labelled, bare)).assert_denied("metadata.labels: needs labels");
}

#[test]
fn a_forged_owner_excuses_nothing() {
    for kind in ["Pod", "ReplicaSet", "Job"] {
        block_on(validator(bad_images).create(controlled(workload(kind, "bad"))))
            .assert_denied("is bad");
    }
}

#[test]
fn ephemeral_containers_are_checked_even_by_a_rule_that_forgot_them() {
    let pod = workload("Pod", "good");
    for rule in [bad_images, bad_regular_images] {
        let webhook = validator(rule).subresource("ephemeralcontainers");
        let old = debugged(pod.clone(), &["good"]);
        block_on(webhook.update(&old, debugged(pod.clone(), &["good", "good"]))).assert_allowed();
        let outcome = block_on(webhook.update(&old, debugged(pod.clone(), &["good", "bad"])));
        assert_eq!(
            outcome.field_errors(),
            [FieldError::invalid(
                "spec.ephemeralContainers[1].image",
                "is bad"
            )]
        );
    }
}

#[test]
fn init_containers_are_among_all_containers() {
    let mut pod = workload("Pod", "good");
    pod["spec"]["initContainers"] = json!([{"name": "a"}, {"name": "b", "image": "bad"}]);
    block_on(validator(bad_images).create(&pod)).assert_denied("spec.initContainers[1].image");
    assert_eq!(
        block_on(mirror().create(&pod)).json()["spec"]["initContainers"][1]["image"],
        "mirrored"
    );
}

#[test]
fn recorded_updates_are_judged_by_what_they_change() {
    let review = recorded_review("pod-ephemeralcontainers");
    let webhook = validator(|_| vec![FieldError::invalid("spec", "never")]);
    block_on(webhook.review(review)).assert_denied("never");
    for name in [
        "pod-typical-update",
        "deployment-scale",
        "pod-delete",
        "pod-exec",
        "pod-eviction",
    ] {
        block_on(webhook.review(recorded_review(name))).assert_allowed();
    }
}

#[test]
fn a_kind_without_a_template_is_a_failure() {
    block_on(validator(bad_images).create("{apiVersion: v1, kind: Service}"))
        .assert_failed("Service is not a built-in kind with a Pod template");
}

#[test]
fn each_kind_is_patched_at_its_own_path() {
    for (_, kind, prefix) in KINDS {
        let path = format!("/{}spec/containers/0/image", prefix.replace('.', "/"));
        let outcome = block_on(mirror().create(workload(kind, "x")));
        assert_eq!(
            outcome.patch(),
            [json!({"op": "replace", "path": path, "value": "mirrored"})]
        );
    }
}

#[test]
fn an_update_is_mutated_only_if_it_changes_a_template_that_can_change() {
    for (_, kind, _) in KINDS {
        let old = workload(kind, "x");
        block_on(mirror().update(
            &old,
            with_metadata(old.clone(), "labels", json!({"a": "b"})),
        ))
        .assert_unchanged();
        let outcome = block_on(mirror().update(&old, workload(kind, "y")));
        assert_eq!(
            outcome.assert_allowed().patch().is_empty(),
            matches!(kind, "Pod" | "Job"),
            "{kind}"
        );
    }
}

#[test]
fn a_controllers_replica_set_is_not_mutated_but_its_pods_are() {
    block_on(mirror().create(controlled(workload("ReplicaSet", "x")))).assert_unchanged();
    assert_eq!(
        block_on(mirror().create(controlled(workload("Pod", "x"))))
            .patch()
            .len(),
        1
    );
}
