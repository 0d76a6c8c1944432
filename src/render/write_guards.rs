//! The policies that refuse to store a custom resource that conversion has left incomplete.
//!
//! The converter cannot tell a write from a read, so it only puts a label on such an object.

use serde_json::{Value, json};

use super::guards::{MAX_LABEL_VALUE, MAX_NAME};
use crate::model::blueprint::Blueprint;
use crate::model::crd::name_of;
use crate::model::names::shorten;

/// Each of the converter's labels, and the message around its value, which is a field's path.
const REFUSALS: [(&str, &str, &str); 2] = [
    (
        "kept.kb-rs/no-room-for",
        "this write would lose ",
        ", which does not fit in the 256 KiB of annotations that carry it between versions; make \
         it smaller in a version that has it, or apply with --server-side, which adds no annotation",
    ),
    (
        "kept.kb-rs/unknown-field",
        "this write could lose ",
        ", which the conversion webhook does not know; deploy the server that matches the CRD, or \
         write in the stored version",
    ),
];

/// A policy and its binding for each of `crds` that is converted, with names after `prefix`.
pub fn objects(blueprint: &Blueprint, crds: &[Value], prefix: &str) -> Vec<Value> {
    let converted = blueprint.converted_crds();
    (crds.iter().filter(|crd| converted.contains(name_of(crd))))
        .filter_map(|crd| guard(crd, prefix))
        .flatten()
        .collect()
}

fn guard(crd: &Value, prefix: &str) -> Option<[Value; 2]> {
    let spec = &crd["spec"];
    let stored = (spec["versions"].as_array()?.iter()).find(|it| it["storage"] == true)?;
    let plural = spec["names"]["plural"].as_str()?;
    let own_name = format!("whole-{}", name_of(crd));
    let name = format!("{prefix}{}", shorten(&own_name, MAX_NAME, '-'));
    let object = |kind: &str, spec: Value| {
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": kind,
            "metadata": {
                "name": name,
                "labels": {"kb-rs-guards": shorten(&own_name, MAX_LABEL_VALUE, '-')},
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
                "apiGroups": [spec["group"]],
                "apiVersions": [stored["name"]],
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
    Some([
        object("ValidatingAdmissionPolicy", policy),
        object("ValidatingAdmissionPolicyBinding", binding),
    ])
}
