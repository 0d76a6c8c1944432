//! What Kubernetes' controllers create may keep the violations of its owner's template.

use k8s_openapi::api::core::v1::PodTemplateSpec as Template;
use kb_runtime::Routes;
use kb_runtime::prelude::*;
use kb_runtime::testing::{Outcome, Webhook};
use serde_json::{Value, json};

use crate::support::block_on;
use crate::support::handlers::{Rule, apply_rule, with_state};

const CONTROLLER: &str = "system:serviceaccount:kube-system:replicaset-controller";

fn spec(images: &[&str]) -> Value {
    let containers = images
        .iter()
        .map(|image| json!({"name": image, "image": image}));
    json!({"containers": containers.collect::<Value>()})
}

fn owner(kind: &str, images: &[&str]) -> Value {
    json!({
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": "web", "namespace": "shop", "uid": kind},
        "spec": {"template": {"spec": spec(images)}},
    })
}

fn owned_by(kind: &str, mut object: Value) -> Value {
    let owner = json!({"apiVersion": "apps/v1", "kind": kind, "name": "web", "uid": kind, "controller": true});
    object["metadata"]["ownerReferences"] = json!([owner]);
    object
}

fn pod(owner: &str, images: &[&str]) -> Value {
    owned_by(
        owner,
        json!({"apiVersion": "v1", "kind": "Pod", "spec": spec(images)}),
    )
}

fn banned(prefix: &'static str) -> impl Fn(&Template) -> Vec<FieldError> {
    move |template| {
        all_containers(template)
            .filter(|(_, container)| container.name.starts_with(prefix))
            .map(|(path, it)| FieldError::invalid(path, format!("{} is banned", it.name)))
            .collect()
    }
}

fn two_checks(template: &Template, request: &Request<Template>) -> Verdict {
    _ = request.deny_new_violations(template, banned("bad"))?;
    request.deny_new_violations(template, banned("worse"))
}

fn webhook(rule: fn(&Template, &Request<Template>) -> Verdict) -> Webhook<Rule<Template>> {
    let routes = Routes::new()
        .validating_workloads("/", apply_rule::<Template>)
        .trusting_owners(&["Deployment", "ReplicaSet", "StatefulSet"]);
    with_state(apply_rule::<Template>, routes, Box::new(rule) as Rule<_>).in_namespace("shop")
}

fn create(user: &str, stored: &[&Value], object: &Value) -> Outcome {
    let webhook = webhook(two_checks).as_user(user, []);
    block_on(
        stored
            .iter()
            .copied()
            .fold(webhook, Webhook::with_objects)
            .create(object),
    )
}

#[test]
fn only_the_owners_controller_passes_violations_on() {
    let (set, pod) = (
        owner("ReplicaSet", &["bad", "worse"]),
        pod("ReplicaSet", &["proxy", "bad", "worse"]),
    );
    for user in [CONTROLLER, "system:kube-controller-manager"] {
        create(user, &[&set], &pod).assert_allowed();
    }
    for user in [
        "replicaset-controller",
        "system:serviceaccount:shop:replicaset-controller",
        "system:serviceaccount:kube-system:job-controller",
    ] {
        create(user, &[&set], &pod).assert_denied("bad is banned");
    }
}

#[test]
fn a_violation_that_the_template_lacks_is_new() {
    let set = owner("ReplicaSet", &["bad"]);
    let outcome = create(
        CONTROLLER,
        &[&set],
        &pod("ReplicaSet", &["bad", "bad-proxy"]),
    );
    let error = FieldError::invalid("spec.containers[1]", "bad-proxy is banned");
    assert_eq!(outcome.field_errors(), [error]);
}

#[test]
fn adoption_passes_nothing_on() {
    let deployment = owner("Deployment", &["bad"]);
    let adopted = owned_by("Deployment", owner("ReplicaSet", &["good"]));
    create(
        CONTROLLER,
        &[&deployment, &adopted],
        &pod("ReplicaSet", &["bad"]),
    )
    .assert_denied("bad is banned");
}

#[test]
fn the_denial_stands_if_the_owner_is_missing_or_another() {
    let pod = pod("ReplicaSet", &["bad"]);
    create(CONTROLLER, &[], &pod)
        .assert_denied("bad is banned")
        .assert_warned("cannot read the ReplicaSet web");
    let mut namesake = owner("ReplicaSet", &["bad"]);
    namesake["metadata"]["uid"] = "another".into();
    create(CONTROLLER, &[&namesake], &pod)
        .assert_denied("bad is banned")
        .assert_warned("does not have the uid");
}

#[test]
fn no_owner_is_read_unless_it_could_excuse_something() {
    let good = create(CONTROLLER, &[], &pod("ReplicaSet", &["good"]));
    let untrusted = create(
        "system:kube-controller-manager",
        &[],
        &pod("DaemonSet", &["bad"]),
    );
    let strict = webhook(|_, _| Err(deny("never"))).as_user(CONTROLLER, []);
    let strict = block_on(strict.create(pod("ReplicaSet", &["bad"])));
    for outcome in [
        good.assert_allowed(),
        untrusted.assert_denied("bad is banned"),
        strict.assert_denied("never"),
    ] {
        assert!(outcome.missing_objects().is_empty());
    }
}

#[test]
fn a_rule_that_never_checked_the_owner_excuses_nothing() {
    let pods_only = webhook(|template, request| match &*request.kind().kind {
        "Pod" => two_checks(template, request),
        _ => Ok(allow()),
    });
    let webhook = pods_only
        .as_user(CONTROLLER, [])
        .with_objects(owner("ReplicaSet", &["bad"]));
    block_on(webhook.create(pod("ReplicaSet", &["bad"]))).assert_denied("bad is banned");
}

#[test]
fn a_stateful_set_passes_on_the_revision_that_it_still_uses() {
    let user = "system:serviceaccount:kube-system:statefulset-controller";
    let mut set = owner("StatefulSet", &["good"]);
    set["status"] = json!({"currentRevision": "web-1", "updateRevision": "web-2"});
    let unowned = json!({
        "apiVersion": "apps/v1",
        "kind": "ControllerRevision",
        "metadata": {"name": "web-1", "namespace": "shop"},
        "data": {"spec": {"template": {"$patch": "replace", "spec": spec(&["bad"])}}},
    });
    let revision = owned_by("StatefulSet", unowned.clone());
    let pod_of = |revision: &str| {
        let mut pod = pod("StatefulSet", &["bad"]);
        pod["metadata"]["labels"] = json!({"controller-revision-hash": revision});
        pod
    };
    create(user, &[&set, &revision], &pod_of("web-1")).assert_allowed();
    create(user, &[&set, &revision], &pod_of("web-2")).assert_denied("bad is banned");
    create(user, &[&set, &unowned], &pod_of("web-1")).assert_denied("bad is banned");

    create(user, &[], &revision).assert_allowed();
    create("someone", &[], &revision).assert_denied("data.spec.template.spec.containers[0]");
    let mut other_data = unowned;
    other_data["data"] = json!({"spec": {"template": {"spec": {"containers": 1}}}});
    create("someone", &[], &other_data).assert_allowed();
}

#[test]
fn an_owner_that_takes_too_long_gives_a_denial_and_not_a_failure() {
    async fn stalls(template: &Template, request: &Request<Template>, _: &()) -> Verdict {
        if request.kind().kind != "Pod" {
            std::future::pending::<()>().await;
        }
        two_checks(template, request)
    }
    let routes = Routes::new()
        .validating_workloads("/", stalls)
        .trusting_owners(&["ReplicaSet"]);
    let webhook = with_state(stalls, routes, ())
        .in_namespace("shop")
        .as_user(CONTROLLER, [])
        .with_objects(owner("ReplicaSet", &["bad"]))
        .timeout(std::time::Duration::from_millis(200));
    block_on(webhook.create(pod("ReplicaSet", &["bad"])))
        .assert_denied("bad is banned")
        .assert_warned("not read in time");
}
