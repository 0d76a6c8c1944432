//! The policies that refuse to store a custom resource that conversion has left incomplete.
//!
//! The converter cannot tell a write from a read, so it only puts a label on such an object.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::guards::{MAX_LABEL_VALUE, MAX_NAME};
use crate::model::blueprint::Blueprint;
use crate::model::crd::name_of;
use crate::model::names::shorten;

/// The label that all the policies of one converted CRD share.
pub const CONVERTS_LABEL: &str = "kb-rs-converts";

/// Each of the converter's labels, and the message around its value, which is a field's path.
const REFUSALS: [(&str, &str, &str); 4] = [
    (
        "kept.kb-rs/no-room-for",
        "this write would lose ",
        ", which does not fit in the 256 KiB of annotations that carry it between versions; make \
         it smaller in a version that has it, or apply with --server-side, which adds no annotation",
    ),
    (
        "kept.kb-rs/unknown-field",
        "this write could lose ",
        ", which the conversion webhook does not know; deploy the server that matches the CRD",
    ),
    (
        "kept.kb-rs/invalid-value",
        "this write would lose ",
        ", whose value in the kept.kb-rs annotations does not pass the schema; correct or remove \
         those annotations in a version that lacks the field",
    ),
    (
        "kept.kb-rs/dropped-field",
        "this write would lose ",
        ", which only one version has; carry it over in an `edit`, or `discard` it",
    ),
];

/// Removing the last finalizer stores nothing.
const STAYS: &str = "!has(object.metadata.deletionTimestamp) || \
                     has(object.metadata.finalizers) && size(object.metadata.finalizers) > 0";

/// A deletion stores the object only if it must wait for a finalizer.
const WAITS: &str = "size(oldObject.metadata.?finalizers.orValue([])) > 0 || \
                     request.options.?propagationPolicy.orValue('') in ['Foreground', 'Orphan'] || \
                     request.options.?orphanDependents.orValue(false)";

/// The policies and bindings for every converted CRD, with names after `prefix`. `definitions` are
/// the CRDs that are known, the project's own or not.
pub fn all(blueprint: &Blueprint, definitions: &[&Value], prefix: &str) -> Vec<Value> {
    (blueprint.converted_crds().iter())
        .flat_map(|crd| of_crd(blueprint, crd, definitions, prefix))
        .collect()
}

/// Another project may store its CRD in any version, so there each one is guarded.
pub(super) fn of_crd(
    blueprint: &Blueprint,
    crd: &str,
    definitions: &[&Value],
    prefix: &str,
) -> Vec<Value> {
    let (plural, group) = crd.split_once('.').unwrap_or((crd, ""));
    let stored = (blueprint.kinds.iter())
        .find(|kind| kind.is_own && kind.is_stored && kind.resource.crd_name() == crd)
        .map(|kind| &*kind.resource.version);
    let versions: BTreeSet<&str> = (blueprint.conversions.iter())
        .filter(|conversion| conversion.crd == crd)
        .flat_map(|conversion| [&*conversion.hub, &*conversion.spoke])
        .collect();
    let matching = |policy: &str, versions: &[&str], operations: &[&str], resources: &[&str]| {
        let rule = json!({"apiGroups": [group], "apiVersions": versions, "operations": operations, "resources": resources});
        json!({"matchPolicy": policy, "resourceRules": [rule]})
    };
    let mut guards = Vec::new();
    let mut add =
        |name: String, subject, policy| guards.extend(guard(crd, &name, prefix, policy, subject));

    for &version in versions
        .iter()
        .filter(|it| stored.is_none_or(|stored| stored == **it))
    {
        let name = stored.map_or(format!("whole-{version}-{crd}"), |_| format!("whole-{crd}"));
        let resources = [plural, &format!("{plural}/status")];
        let policy = json!({
            // So the policy sees each write as it would be stored.
            "matchConstraints": matching("Equivalent", &[version], &["CREATE", "UPDATE"], &resources),
            "matchConditions": [{"name": "stays", "expression": STAYS}],
        });
        add(name, "object", policy);
    }

    // These requests read an object in their own version, and store it again.
    let converted = Vec::from_iter(versions.into_iter().filter(|it| stored != Some(it)));
    let policy = json!({
        // Exact, so that the stored version can be deleted with the converter gone.
        "matchConstraints": matching("Exact", &converted, &["DELETE"], &[plural]),
        "matchConditions": [{"name": "waits", "expression": WAITS}],
    });
    add(format!("delete-{crd}"), "oldObject", policy);
    for definition in definitions.iter().filter(|it| name_of(it) == crd) {
        for &version in converted.iter().filter(|it| can_scale(definition, it)) {
            // A Scale has no labels, so the policy is given the objects as its parameters.
            let kind = &definition["spec"]["names"]["kind"];
            let policy = json!({
                "paramKind": {"apiVersion": format!("{group}/{version}"), "kind": kind},
                "matchConstraints": matching("Exact", &[version], &["UPDATE"], &[&format!("{plural}/scale")]),
                "matchConditions": [{"name": "is-scaled", "expression": "params.metadata.name == request.name"}],
            });
            add(format!("scale-{version}-{crd}"), "params", policy);
        }
    }
    guards
}

fn can_scale(definition: &Value, version: &str) -> bool {
    let mut versions = definition["spec"]["versions"]
        .as_array()
        .into_iter()
        .flatten();
    versions.any(|it| {
        it["name"] == version && it["served"] == true && it["subresources"]["scale"].is_object()
    })
}

/// `policy`, made to refuse a `subject` that has one of the converter's labels, and its binding.
fn guard(crd: &str, own_name: &str, prefix: &str, mut policy: Value, subject: &str) -> [Value; 2] {
    let name = format!("{prefix}{}", shorten(own_name, MAX_NAME, '-'));
    let labels = format!("{subject}.metadata.?labels.orValue({{}})");
    policy["failurePolicy"] = "Fail".into();
    policy["variables"] = json!([{"name": "labels", "expression": labels}]);
    policy["validations"] = Value::from_iter(REFUSALS.map(|(label, before, after)| {
        json!({
            "expression": format!("!('{label}' in variables.labels)"),
            "messageExpression": format!("'{before}' + variables.labels['{label}'] + '{after}'"),
        })
    }));
    let mut binding = json!({"policyName": name, "validationActions": ["Deny"]});
    if policy.get("paramKind").is_some() {
        binding["paramRef"] = json!({"selector": {}, "parameterNotFoundAction": "Allow"});
    }
    let object = |kind: &str, spec: Value| {
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": kind,
            "metadata": {
                "name": name,
                "labels": {
                    "kb-rs-guards": shorten(own_name, MAX_LABEL_VALUE, '-'),
                    CONVERTS_LABEL: shorten(crd, MAX_LABEL_VALUE, '-'),
                },
            },
            "spec": spec,
        })
    };
    [
        object("ValidatingAdmissionPolicy", policy),
        object("ValidatingAdmissionPolicyBinding", binding),
    ]
}
