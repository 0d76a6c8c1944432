//! The policies that refuse to store a custom resource that conversion has left incomplete.
//!
//! The converter cannot tell a write from a read, so it only puts a label on such an object.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::guards::{MAX_LABEL_VALUE, MAX_NAME};
use crate::model::blueprint::Blueprint;
use crate::model::names::shorten;

/// Each of the converter's labels, and the message around its value, which is a field's path.
const REFUSALS: [(&str, &str, &str); 3] = [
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
         those annotations in the version that has them",
    ),
];

/// The policies and bindings for every converted CRD, with names after `prefix`.
pub fn all(blueprint: &Blueprint, prefix: &str) -> Vec<Value> {
    (blueprint.converted_crds().iter())
        .flat_map(|crd| of_crd(blueprint, crd, prefix))
        .collect()
}

/// Another project may store its CRD in any version, so there each one is guarded.
pub(super) fn of_crd(blueprint: &Blueprint, crd: &str, prefix: &str) -> Vec<Value> {
    let stored = (blueprint.kinds.iter())
        .find(|kind| kind.is_own && kind.is_stored && kind.resource.crd_name() == crd);
    if let Some(kind) = stored {
        return guard(crd, &kind.resource.version, &format!("whole-{crd}"), prefix).into();
    }
    let versions: BTreeSet<&str> = (blueprint.conversions.iter())
        .filter(|conversion| conversion.crd == crd)
        .flat_map(|conversion| [&*conversion.hub, &*conversion.spoke])
        .collect();
    (versions.into_iter())
        .flat_map(|version| guard(crd, version, &format!("whole-{version}-{crd}"), prefix))
        .collect()
}

fn guard(crd: &str, version: &str, own_name: &str, prefix: &str) -> [Value; 2] {
    let (plural, group) = crd.split_once('.').unwrap_or((crd, ""));
    let name = format!("{prefix}{}", shorten(own_name, MAX_NAME, '-'));
    let object = |kind: &str, spec: Value| {
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": kind,
            "metadata": {
                "name": name,
                "labels": {"kb-rs-guards": shorten(own_name, MAX_LABEL_VALUE, '-')},
            },
            "spec": spec,
        })
    };
    let validations = REFUSALS.map(|(label, before, after)| {
        json!({
            "expression": format!("!has(object.metadata.labels) || !('{label}' in object.metadata.labels)"),
            "messageExpression": format!("'{before}' + object.metadata.labels['{label}'] + '{after}'"),
        })
    });
    let policy = json!({
        "failurePolicy": "Fail",
        "matchConstraints": {
            // So the policy sees each write as it would be stored.
            "matchPolicy": "Equivalent",
            "resourceRules": [{
                "apiGroups": [group],
                "apiVersions": [version],
                "operations": ["CREATE", "UPDATE"],
                "resources": [plural, format!("{plural}/status")],
            }],
        },
        // Removing the last finalizer stores nothing.
        "matchConditions": [{
            "name": "stays",
            "expression": "!has(object.metadata.deletionTimestamp) || \
                           has(object.metadata.finalizers) && size(object.metadata.finalizers) > 0",
        }],
        "validations": validations,
    });
    let binding = json!({"policyName": name, "validationActions": ["Deny"]});
    [
        object("ValidatingAdmissionPolicy", policy),
        object("ValidatingAdmissionPolicyBinding", binding),
    ]
}
