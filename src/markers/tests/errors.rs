use super::{MARKER, handler, marker_with, read};
use crate::testing::assert_contains;

#[track_caller]
fn assert_refused(source: &str, reason: &str) {
    let report = read(source)
        .err()
        .unwrap_or_else(|| panic!("accepted:\n{source}"))
        .to_string();
    assert_contains(&report, reason);
    assert_contains(&report, "--> src/webhooks/check.rs:");
    assert_contains(&report, "= help: ");
}

#[test]
fn a_bad_argument_gets_a_located_error() {
    for (arguments, reason) in [
        ("groups=apps/v1", "write `groups=apps` and `versions=v1`"),
        ("groups=app,resources=deployments", "did you mean `apps`"),
        (
            "groups=networking,resources=ingresses",
            "did you mean `networking.k8s.io`",
        ),
        (
            "groups=apps,resources=deployment",
            "did you mean `deployments`",
        ),
        ("resources=deployments", "it is in `groups=\"apps\"`"),
        ("resources=Pods", "lower-case plural"),
        ("resources=pods/exce", "did you mean `exec`"),
        ("resources=pods/log", "webhooks never see"),
        ("resources=pods/exec", "use some of: connect"),
        ("resources=*;pods", "already covers"),
        ("groups=", "`groups` is empty"),
        ("versions=v2", "use one of: v1"),
        ("name=pods", "three or more"),
        ("path=/my_hook", "refuses the path"),
        ("path=check", "must start with `/`"),
        ("url=\"https://example.com/x\"", "exactly one of"),
        ("path=\"\",url=\"http://example.com/x\"", "refuses this URL"),
        ("verbs=patch", "arrives as UPDATE"),
        ("verbs=create,update", "separate a list's items with `;`"),
        ("failurePolicy=fial", "did you mean `Fail`"),
        ("sideEffects=Some", "side effects"),
        ("timeoutSeconds=31", "1 to 30"),
        ("timeoutSeconds=5s", "whole number"),
        ("mutating=True", "lower case"),
        (
            "mutating=true,mutating=false,mutating=true,name=x",
            "three or more",
        ),
        ("admissionReviewVersions=v2", "sends none"),
        ("failurepolicy=fail", "did you mean `failurePolicy`"),
        ("timeoutSeconds=5,", "no comma at the end"),
        ("name=\"unclosed", "never closed"),
        (
            "patch=`{\"objectSelecter\":{}}`",
            "did you mean `objectSelector`",
        ),
        ("patch=`{`", "not a JSON object"),
    ] {
        assert_refused(&handler(&[&marker_with(arguments)]), reason);
    }
}

#[test]
fn a_bad_addition_gets_a_located_error() {
    for (marker, reason) in [
        ("+kb-rs:objectSelector=a=b,a=c", "never matches"),
        ("+kb-rs:objectSelector=a in b", "not a label key"),
        ("+kb-rs:objectSelector", "+kb-rs:objectSelector=VALUE"),
        (
            "+kb-rs:namespaceSelector=kubernetes.io/metadata.name=kube-system",
            "exempt from it",
        ),
        (
            "+kubebuilder:rbac:groups=core,resources=pods,verbs=\"get,list\"",
            "this is one item",
        ),
        ("+kb-rs:enforcement=wran", "did you mean `warn`"),
        ("+kb-rs:exempt=none;self", "stand alone"),
        (
            "+kb-rs:matchCondition:name=a,expression=`objet.x == 1`",
            "did you mean `object`",
        ),
        (
            "+kb-rs:matchCondition:name=a,expression=`request.user == 'a'`",
            "has no field `user`",
        ),
        (
            "+kb-rs:matchCondition:name=a,expression=`object.spec.hostNetwork`",
            "== true",
        ),
        (
            "+kb-rs:matchCondition:name=a,expression=`request.name.startWith('a')`",
            "did you mean `startsWith`",
        ),
        (
            "+kb-rs:matchCondition:name=a,expression=`request.name = 'a'`",
            "not valid CEL",
        ),
        (
            "+kubebuilder:rbac:resources=pods,verbs=get",
            "both `groups` and `resources`",
        ),
        ("+kubebuilder:storageversion", "no custom resource below"),
    ] {
        assert_refused(&handler(&[MARKER, marker]), reason);
    }
}

#[test]
fn a_rule_must_fit_its_handlers_type() {
    let typed = |import: &str, name: &str, arguments: &str| {
        format!(
            "{import}\n{}",
            handler(&[&marker_with(arguments)]).replace("DynamicObject", name)
        )
    };
    let pod = "use k8s_openapi::api::core::v1::Pod;";
    for (source, reason) in [
        (
            typed(pod, "Pod", "resources=secrets"),
            "sends v1 Secret, but the handler takes v1 Pod",
        ),
        (
            typed(pod, "Pod", "resources=pods;pods/eviction"),
            "sends policy/v1 Eviction",
        ),
        (
            typed(pod, "Pod", "groups=example.org"),
            "sends `pods` of example.org/v1",
        ),
        (
            typed(
                "use k8s_openapi::api::autoscaling::{v1, v2::*};",
                "v1::HorizontalPodAutoscaler",
                "groups=autoscaling,resources=horizontalpodautoscalers,versions=v2",
            ),
            "takes autoscaling/v1",
        ),
        (
            typed(
                "use k8s_openapi::api::core::v1::*;",
                "PodTemplateSpec",
                "verbs=create",
            ),
            "`+kb-rs:workloads`",
        ),
        (
            typed(pod, "Pod", "verbs=create").replace("mutating=false", "mutating=true"),
            "`&mut T`",
        ),
        (
            typed(pod, "Pod", "verbs=create").replace(", state: &State", ""),
            "three parameters",
        ),
    ] {
        assert_refused(&source, reason);
    }
    assert!(
        read(&typed("struct Pod;", "Pod", "resources=secrets")).is_ok(),
        "the user's own type may be anything"
    );
}

#[test]
fn a_clash_shows_both_places() {
    let second = |arguments: &str| {
        handler(&[MARKER]) + &handler(&[&marker_with(arguments)]).replace("fn check", "fn other")
    };
    for (source, reason, other_place) in [
        (
            second("path=/other"),
            "two webhooks are called `check.example.com`",
            "first used here",
        ),
        (
            second("name=other.example.com,path=/check/"),
            "two handlers are served at `/check`",
            "first used here",
        ),
        (
            handler(&[MARKER, &marker_with("verbs=update,timeoutSeconds=3")]),
            "may differ only in their rules",
            "first used here",
        ),
        (
            handler(&[MARKER, &marker_with("verbs=*,name=other.example.com")]),
            "twice for one request",
            "the same request",
        ),
    ] {
        assert_refused(&source, reason);
        assert_refused(&source, other_place);
    }
}
