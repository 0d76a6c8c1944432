//! The objects that the tests in scaffolded handlers send.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::model::catalogue::Resource;
use crate::model::rule::{Operation, Rule};
use crate::model::stub::{Identity, Subject};
use crate::yaml;

/// A valid object of each built-in kind, without the metadata that all share.
pub static TABLE: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let documents = yaml::parse_all(include_str!("samples.yaml"));
    documents
        .expect("the embedded table is well formed")
        .remove(0)
});

fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

fn entry(resource: &Resource) -> Option<&'static Value> {
    let wanted = &*resource.object_api_version;
    let version = |entry: &'static Value| entry["apiVersion"].as_str().unwrap_or_default();
    (TABLE.iter())
        .filter(|it| {
            it["kind"] == *resource.object_kind && group_of(version(it)) == group_of(wanted)
        })
        .min_by_key(|it| version(it) != wanted)
}

/// What the tests of a handler with these `rules` send it.
pub fn request_for<'a>(identity: &'a Identity, rules: &[Rule]) -> (&'a Resource, Operation) {
    let is_workloads = matches!(identity.subject, Subject::Workloads);
    let resources = identity.resources();
    let resource = *resources
        .iter()
        .find(|resource| is_workloads && resource.is("apps", "deployments"))
        .unwrap_or(&resources[0]);
    let rule = rules.iter().find(|rule| rule.names(resource));
    (
        resource,
        rule.and_then(|it| it.operations.first().copied())
            .unwrap_or(Operation::Create),
    )
}

/// A small object of the kind that a request for `resource` carries.
pub fn of(resource: &Resource) -> Value {
    let mut object =
        json!({"apiVersion": resource.object_api_version, "kind": resource.object_kind});
    if resource.operations == [Operation::Connect] {
        return object;
    }
    object["metadata"] = json!({"name": "sample"});
    let custom = json!({"spec": {}});
    let fields = entry(resource).unwrap_or(&custom).as_object();
    for (key, value) in fields.into_iter().flatten() {
        if key != "apiVersion" {
            object[key] = value.clone();
        }
    }
    if resource.namespaced {
        object["metadata"]["namespace"] = "default".into();
    }
    object
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::catalogue::BUILT_IN;

    #[test]
    fn every_kind_that_webhooks_see_has_an_entry() {
        for resource in BUILT_IN.iter() {
            let is_written = resource
                .operations
                .iter()
                .any(|it| *it != Operation::Connect);
            assert!(!is_written || entry(resource).is_some(), "{resource:?}");
        }
    }
}
