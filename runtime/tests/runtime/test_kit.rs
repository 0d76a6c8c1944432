//! The kit builds the requests that it is asked for, and its assertions can fail.

use k8s_openapi::api::core::v1::{Container, Pod};
use kb_runtime::Routes;
use kb_runtime::connect::PodExecOptions;
use kb_runtime::prelude::*;
use serde_json::{Value, json};

use crate::support::handlers::{Rule, apply_rule, mutator, validator, with_state};
use crate::support::pod;

const POD: &str = "
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {on: a, 'no': b, x: c, x: d}}
spec: {containers: [{name: app}], volumes: [{name: v, secret: {defaultMode: 0644}}]}
";

#[tokio::test]
async fn an_object_can_be_text_a_file_or_typed() {
    let webhook = mutator(|pod: &mut Pod| pod.metadata.name = Some("new".into()));
    let from_text = webhook.create(POD).await;
    assert_eq!(
        from_text.json()["spec"]["volumes"][0]["secret"]["defaultMode"],
        420
    );
    assert_eq!(
        from_text.json()["metadata"]["labels"],
        json!({"true": "a", "no": "b", "x": "d"})
    );

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, POD).unwrap();
    assert_eq!(webhook.create(file.path()).await.json(), from_text.json());

    let typed: Pod = from_text.object();
    assert_eq!(typed.name_any(), "new");
    webhook.create(&typed).await.assert_unchanged();
    webhook.create(typed).await.assert_unchanged();
}

#[tokio::test]
async fn builder_steps_shape_the_request() {
    let describe = || {
        validator(|object: &Value, request| {
            let (resource, subresource) = (
                &request.resource().resource,
                request.subresource().unwrap_or("-"),
            );
            let (namespace, name, user) = (
                request.namespace().unwrap_or("-"),
                request.name(),
                request.username(),
            );
            let flags = (request.user_in_group("ops"), request.is_dry_run());
            Err(deny(format!(
                "{resource}/{subresource} {namespace}/{name} {user} {flags:?} {}",
                object["metadata"]["namespace"]
            )))
        })
    };
    describe()
        .create(POD)
        .await
        .assert_denied("pods/- -/web test-user (false, false) null");
    let shaped = describe()
        .as_user("ann", ["ops"])
        .in_namespace("shop")
        .subresource("status")
        .dry_run();
    shaped
        .update(POD, POD)
        .await
        .assert_denied("pods/status shop/web ann (true, true) \"shop\"");
    let exec = describe()
        .named("db")
        .in_namespace("shop")
        .as_user("bob", []);
    exec.connect(PodExecOptions::default())
        .await
        .assert_denied("pods/exec shop/db bob");
    let scale = describe().resource("apps", "v1", "statefulsets");
    scale
        .create("{apiVersion: autoscaling/v1, kind: Scale}")
        .await
        .assert_denied("statefulsets/scale");
}

#[tokio::test]
async fn a_mutator_that_settles_is_idempotent() {
    mutator(|pod: &mut Pod| _ = pod.labels_mut().insert("a".into(), "b".into()))
        .assert_idempotent(POD)
        .await;
}

#[tokio::test]
#[should_panic(expected = "\"path\": \"/spec/containers/2\"")]
async fn a_mutator_that_always_appends_is_not() {
    mutator(|pod: &mut Pod| {
        pod.spec
            .as_mut()
            .unwrap()
            .containers
            .push(Container::default())
    })
    .assert_idempotent(POD)
    .await;
}

#[tokio::test]
#[should_panic(expected = "expected it to be denied with \"other\", but it was denied: no")]
async fn a_denial_for_another_reason_does_not_pass() {
    validator(|_: &Pod, _| Err(deny("no")))
        .create(POD)
        .await
        .assert_denied("other");
}

#[tokio::test]
#[should_panic(expected = "but the call failed")]
async fn a_failure_does_not_pass_for_a_denial() {
    validator(|_: &Pod, _| Ok(allow()))
        .create(pod(json!(1)))
        .await
        .assert_denied("spec");
}

#[tokio::test]
#[should_panic(expected = "expected it to be allowed, but it was denied: no")]
async fn a_denial_does_not_pass_for_allowed() {
    validator(|_: &Pod, _| Err(deny("no")))
        .create(POD)
        .await
        .assert_allowed();
}

#[test]
#[should_panic(expected = "has no route: give it a marker")]
fn a_handler_without_a_route_is_reported() {
    _ = with_state(apply_rule::<Pod>, Routes::new(), ());
}

#[test]
#[should_panic(expected = "two handlers have the path /a")]
fn a_path_cannot_be_routed_twice() {
    _ = Routes::<Rule<Pod>>::new()
        .validating("/a", apply_rule::<Pod>)
        .validating("/a", apply_rule::<Pod>);
}
