use serde_json::json;

use super::{blueprint, handler, marker_with, read};
use crate::testing::assert_contains;

const BUNDLE: &str = "+kb-rs:bundle=pods";

/// The handler `name`, whose marker has more `arguments`, under the `others`.
fn named(name: &str, arguments: &str, others: &[&str]) -> String {
    let marker = marker_with(&format!("{arguments}path=/{name},name={name}.example.com"));
    handler(&[&[&*marker], others].concat()).replace("fn check", &format!("fn {name}"))
}

#[track_caller]
fn refusal(handlers: &[String]) -> String {
    read(&handlers.concat()).expect_err("accepted").to_string()
}

#[test]
fn markers_that_cannot_share_a_registration_are_named_with_the_key() {
    let condition = "+kb-rs:matchCondition:name=a,expression=`request.name == 'a'`";
    for (arguments, marker, key) in [
        ("resources=secrets,", None, "resources"),
        ("verbs=create;update,", None, "verbs"),
        ("failurePolicy=ignore,", None, "failurePolicy"),
        ("sideEffects=NoneOnDryRun,", None, "sideEffects"),
        ("timeoutSeconds=5,", None, "timeoutSeconds"),
        ("matchPolicy=Exact,", None, "matchPolicy"),
        ("reinvocationPolicy=IfNeeded,", None, "reinvocationPolicy"),
        ("servicePort=8443,", None, "servicePort"),
        (
            "",
            Some("+kb-rs:objectSelector=a=b"),
            "+kb-rs:objectSelector",
        ),
        (
            "",
            Some("+kb-rs:namespaceSelector=a"),
            "+kb-rs:namespaceSelector",
        ),
        ("", Some("+kb-rs:exempt=self"), "+kb-rs:exempt"),
        ("", Some(condition), "+kb-rs:matchCondition"),
    ] {
        let others = Vec::from_iter(marker.into_iter().chain([BUNDLE]));
        let report = refusal(&[
            named("a", "mutating=true,", &[BUNDLE]),
            named("b", &format!("mutating=true,{arguments}"), &others),
        ]);
        let expected = format!(
            "`b.example.com` and `a.example.com` cannot share the bundle `pods`, because they \
             differ in `{key}`"
        );
        assert_contains(&report, &expected);
        assert_contains(&report, "the other marker");
    }
}

#[test]
fn a_deletion_guard_cannot_join_a_handler_that_skips_exempt_deletions() {
    let deletes = marker_with("verbs=delete,path=/b,name=b.example.com");
    let report = refusal(&[
        named("a", "verbs=create;delete,", &[BUNDLE]),
        named("b", "verbs=create,", &[&deletes, BUNDLE]),
    ]);
    assert_contains(&report, "cannot share the bundle `pods`");
    assert_contains(&report, "`rules`");
}

#[test]
fn a_bundle_cannot_change_the_order_of_mutators_or_take_a_webhooks_path() {
    let mutator = |name, others| named(name, "mutating=true,", others);
    let report = refusal(&[
        mutator("a", &[BUNDLE]),
        mutator("b", &[]),
        mutator("c", &[BUNDLE]),
    ]);
    assert_contains(&report, "`b.example.com` would run in the middle");
    let squatter = named("b", "", &[]).replace("path=/b", "path=/validate-bundle-pods");
    assert_contains(
        &refusal(&[named("a", "", &[BUNDLE]), squatter]),
        "is registered as",
    );
}

#[test]
fn members_that_mean_the_same_are_registered_as_one_in_each_phase() {
    let source = [
        named(
            "a",
            "verbs=create;update,",
            &[BUNDLE, "+kb-rs:enforcement=warn"],
        ),
        named("b", "", &[]),
        named("c", "verbs=update;create,timeoutSeconds=10,", &[BUNDLE]),
        named("d", "mutating=true,failurePolicy=ignore,", &[BUNDLE]),
        named("e", "mutating=true,resources=secrets,", &[]),
        named("f", "mutating=true,failurePolicy=ignore,", &[BUNDLE]),
    ];
    let registered = blueprint(&source.concat()).registered().into_iter();
    let described = registered.map(|it| {
        json!([
            it.path,
            it.webhook.failure_policy,
            it.webhook.timeout().as_secs()
        ])
    });
    assert_eq!(
        json!(Vec::from_iter(described)),
        json!([
            ["/mutate-bundle-pods", "Ignore", 20],
            ["/e", "Fail", 10],
            ["/validate-bundle-pods", "Fail", 10],
            ["/b", "Fail", 10],
        ])
    );
}

#[test]
fn only_handlers_that_could_share_a_call_are_suggested() {
    let source = [
        named("a", "", &[BUNDLE]),
        named("b", "", &["+kb-rs:enforcement=warn"]),
        named("c", "failurePolicy=ignore,", &[]),
        named("d", "verbs=update,", &["+kb-rs:bundle=done"]),
        named("e", "verbs=update,", &["+kb-rs:bundle=done"]),
        named("f", "mutating=true,", &[]),
        named("g", "mutating=true,timeoutSeconds=1,", &[]),
        named("h", "mutating=true,", &[]),
        named(
            "i",
            "failurePolicy=ignore,verbs=delete,",
            &["+kb-rs:bundle=open"],
        ),
        named(
            "j",
            "verbs=delete,",
            &["+kb-rs:bundle=open", "+kb-rs:enforcement=warn"],
        ),
        named("k", "verbs=delete,", &[]),
    ];
    let blueprint = blueprint(&source.concat());
    let groups = blueprint.possible_bundles().into_iter();
    let paths = groups.map(|group| Vec::from_iter(group.iter().map(|it| it.path.clone())));
    assert_eq!(Vec::from_iter(paths), [["/a", "/b"]]);
}
