use serde_json::Value;

use super::*;
use crate::markers::tests::{MARKER, blueprint, handler, marker_with, settings};
use crate::simulate::Kinds;
use crate::testing::assert_contains;

/// Whether a webhook with `markers` is called for the creation of a Pod, with `changes` made to
/// that request. Nothing is known of the cluster.
fn matched(markers: &[&str], changes: Value) -> Match {
    let mut review = json!({"request": {
        "uid": "1", "operation": "CREATE", "userInfo": {}, "namespace": "shop", "name": "web",
        "kind": {"group": "", "version": "v1", "kind": "Pod"},
        "resource": {"group": "", "version": "v1", "resource": "pods"},
        "object": {"metadata": {"name": "web"}},
    }});
    json_patch::merge(&mut review["request"], &changes);
    let blueprint = blueprint(&handler(markers));
    let own = blueprint.installed_names(&settings(), &settings().placement());
    let hook = Hook::new(&blueprint.registrations[0], &own, &Policy::default()).unwrap();
    let kinds = Kinds::new(&blueprint, [], &[]).unwrap();
    hook.matches(
        &Request::replaying(review).unwrap(),
        &World::new(&kinds, false),
    )
}

#[test]
fn a_star_leaves_subresources_out_unless_it_follows_a_slash() {
    for (resources, expected) in [
        ("pods", [true, false]),
        ("*", [true, false]),
        ("pods/*", [true, true]),
        ("*/status", [false, true]),
    ] {
        let marker = marker_with(&format!("verbs=update,resources={resources}"));
        let is_called = ["", "status"].map(|subresource| {
            matched(
                &[&marker],
                json!({"operation": "UPDATE", "subResource": subresource}),
            ) == Match::Yes
        });
        assert_eq!(is_called, expected, "{resources}");
    }
}

#[test]
fn a_request_that_is_passed_over_is_told_why() {
    assert_eq!(
        matched(&[MARKER], json!({"operation": "UPDATE"})),
        Match::No("it is for CREATE core/v1 pods".into())
    );
    assert_eq!(
        matched(&[MARKER], json!({"namespace": "kube-system"})),
        Match::No("the namespace kube-system is exempt".into())
    );
}

#[test]
fn an_object_selector_may_match_the_old_object() {
    let markers = [&*marker_with("verbs=update"), "+kb-rs:objectSelector=a"];
    let from =
        |labels| json!({"operation": "UPDATE", "oldObject": {"metadata": {"labels": labels}}});
    assert_eq!(matched(&markers, from(json!({"a": "x"}))), Match::Yes);
    assert_eq!(
        matched(&markers, from(json!({"b": "x"}))),
        Match::No("the object's labels do not match `a`".into())
    );
}

#[test]
fn an_unknown_namespace_matters_only_if_all_else_matches() {
    let by_labels = "+kb-rs:namespaceSelector=team";
    let unknown = matched(&[MARKER, by_labels], json!({}));
    assert_contains(
        &format!("{unknown:?}"),
        "Unknown(\"it selects by namespace labels",
    );
    assert_eq!(
        matched(&[MARKER, by_labels, "+kb-rs:objectSelector=a"], json!({})),
        Match::No("the object's labels do not match `a`".into())
    );
}

#[test]
fn a_false_condition_outweighs_one_that_fails() {
    let fails = "+kb-rs:matchCondition:name=a,expression=`object.absent == 1`";
    let is_false = "+kb-rs:matchCondition:name=b,expression=`request.name == ''`";
    let failed = matched(&[MARKER, fails], json!({}));
    assert_contains(&format!("{failed:?}"), "Error(\"its condition a failed");
    assert_eq!(
        matched(&[MARKER, fails, is_false], json!({})),
        Match::No("`request.name == ''` is false".into())
    );
}
