use serde_json::{Value, json};

use super::{MARKER, blueprint, handler, marker_with, read, settings};
use crate::testing::assert_contains;

/// The webhooks as `config/default` installs them.
fn installed(markers: &[&str]) -> Vec<Value> {
    let blueprint = blueprint(&handler(markers));
    blueprint
        .registrations
        .iter()
        .map(|registration| {
            json!(
                registration
                    .manifest(&blueprint.installed_names(&settings(), &settings().placement()))
            )
        })
        .collect()
}

fn skipped_namespaces(markers: &[&str]) -> Value {
    installed(markers)[0]["namespaceSelector"]["matchExpressions"][0]["values"].clone()
}

#[test]
fn selectors_and_conditions_stay_with_their_handler() {
    let additions = [
        "+kb-rs:objectSelector=`example.com/inject in (on, true), !skip`",
        "+kb-rs:namespaceSelector=tier notin (dev),team=shop",
        r#"+kb-rs:matchCondition:name=people,expression=`!(request.userInfo.username in ["a,b", 'c'])`"#,
    ];
    let first = marker_with("name=a.example.com,path=/a");
    let blueprint = blueprint(
        &(handler(&[&[MARKER][..], &additions].concat())
            + &handler(&[&first]).replace("fn check", "fn other")),
    );
    let [plain, selective] = [0, 1].map(|index| json!(blueprint.registrations[index].webhook));
    assert_eq!(
        (
            plain["name"].as_str(),
            plain.get("objectSelector"),
            plain.get("matchConditions")
        ),
        (Some("a.example.com"), None, None)
    );
    assert_eq!(
        selective["objectSelector"],
        json!({
            "matchExpressions": [
                {"key": "example.com/inject", "operator": "In", "values": ["on", "true"]},
                {"key": "skip", "operator": "DoesNotExist"},
            ],
        })
    );
    assert_eq!(
        selective["namespaceSelector"],
        json!({
            "matchExpressions": [{"key": "tier", "operator": "NotIn", "values": ["dev"]}],
            "matchLabels": {"team": "shop"},
        })
    );
    assert_eq!(
        selective["matchConditions"],
        json!([{"name": "people", "expression": r#"!(request.userInfo.username in ["a,b", 'c'])"#}])
    );
}

#[test]
fn stacked_markers_are_one_webhook_if_they_share_a_name() {
    let shared = installed(&[MARKER, &marker_with("verbs=update")]);
    assert_eq!(
        (shared.len(), shared[0]["rules"].as_array().unwrap().len()),
        (1, 2)
    );
    assert_eq!(
        installed(&[
            MARKER,
            &marker_with("verbs=update,name=update.example.com,timeoutSeconds=3")
        ])
        .len(),
        2
    );
}

#[test]
fn built_in_kinds_are_exempt_unless_a_marker_says_otherwise() {
    assert_eq!(
        skipped_namespaces(&[MARKER]),
        json!(["hooks-system", "kube-system", "kube-node-lease"])
    );
    assert_eq!(
        skipped_namespaces(&[MARKER, "+kb-rs:exempt=self;flux-system"]),
        json!(["hooks-system", "flux-system"])
    );
    assert_eq!(
        skipped_namespaces(&[MARKER, "+kb-rs:exempt=none"]),
        Value::Null
    );
    assert_eq!(
        skipped_namespaces(&[&marker_with("verbs=delete")]),
        Value::Null
    );
    let system = installed(&[MARKER, "+kb-rs:exempt=self;hooks-system"]);
    assert_contains(
        &system[0]["matchConditions"].to_string(),
        "['hooks-system', 'hooks-system']",
    );
    let custom = marker_with("groups=example.org,resources=widgets");
    assert_eq!(skipped_namespaces(&[&custom]), Value::Null);
    assert_eq!(
        skipped_namespaces(&[&custom, "+kb-rs:exempt=kube-system"]),
        json!(["kube-system"])
    );
}

#[test]
fn image_updates_add_a_rule_and_a_condition() {
    let webhook = &installed(&[&marker_with("mutating=true"), "+kb-rs:imageUpdates"])[0];
    let rule = &webhook["rules"][1];
    assert_eq!(
        [&rule["operations"][0], &rule["resources"][0]],
        ["UPDATE", "pods"]
    );
    assert_eq!(webhook["matchConditions"][0]["name"], "kb-rs-image-updates");
}

#[test]
fn warning_only_fails_open() {
    assert_eq!(
        installed(&[MARKER, "+kb-rs:enforcement=warn"])[0]["failurePolicy"],
        "Ignore"
    );
    assert_eq!(
        installed(&[MARKER, "+kb-rs:enforcement=deny"])[0]["failurePolicy"],
        "Fail"
    );
}

#[test]
fn doubtful_markers_are_accepted_with_a_warning() {
    for (marker, warning) in [
        (
            "+kubebuilder:rbac:groups=core,resources=deployments,verbs=get".to_owned(),
            "it is in `groups=\"apps\"`",
        ),
        (
            format!("{MARKER}\n// +kb-rs:exempt=istio-system"),
            "blocks their restart",
        ),
        (
            format!("{MARKER}\n// +kb-rs:imageUpdates"),
            "this marker does nothing here",
        ),
        (
            marker_with("mutating=true,verbs=create;update\n// +kb-rs:imageUpdates"),
            "this marker does nothing here",
        ),
        (marker_with("resources=*"), "every write to these groups"),
        (
            marker_with("groups=authentication.k8s.io,resources=tokenreviews"),
            "exempts token and access reviews from 1.37 on",
        ),
        (
            marker_with("versions=v1;v1beta1"),
            "\"v1beta1\" matches none",
        ),
        (
            marker_with("resources=pods/eviction,verbs=create;update"),
            "\"update\" matches none",
        ),
        (
            marker_with("reinvocationPolicy=IfNeeded"),
            "only a mutator can be called a second time",
        ),
        (
            "+kubebuilder:rbac:groups=apps,resources=deployment,verbs=get".to_owned(),
            "did you mean `deployments`",
        ),
        (
            "+kubebuilder:rbac:groups=apps,resources=deployments,verbs=Get".to_owned(),
            "did you mean `get`",
        ),
    ] {
        assert_contains(&read(&handler(&[&marker])).unwrap().1.to_string(), warning);
    }
    assert_eq!(
        installed(&[&marker_with("resources=futures"), "+kb-rs:unlisted"]).len(),
        1
    );
}
