//! Following `ownerReferences` up to the object that someone would edit.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::Value;

use super::discovery::served;
use crate::simulate::apiserver::controller_account;
use crate::simulate::apiserver::edit::Edit;
use crate::simulate::kinds::{Target, split_api_version};
use crate::simulate::live::Live;
use crate::simulate::world::read_of;

/// References can form a circle.
const LONGEST_CHAIN: usize = 16;

/// An object, as a report or an exception names it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Named {
    /// That of the object that was tried, also if its owner is cluster-scoped.
    pub namespace: Option<String>,
    pub kind: String,
    pub name: String,
}

/// Who answers for an object.
pub(super) struct Lineage {
    /// The last controller in the chain, or else the object itself.
    pub top: Named,
    /// The highest of them whose exception covers the object.
    pub excepted: Named,
}

pub(super) struct Owners<'a> {
    live: &'a Live,
    /// By `apiVersion`.
    served: HashMap<String, Vec<Target<'static>>>,
}

/// The reference to the one owner that controls `object`.
pub(super) fn controller_of(object: &Value) -> Option<&Value> {
    (object.list("metadata.ownerReferences").iter()).find(|it| it["controller"] == true)
}

/// If an object or a reference is of a workload, the ServiceAccount of its controller.
pub(super) fn account_for(workload: &Value) -> Option<&'static str> {
    let group = split_api_version(workload.text("apiVersion")).0;
    controller_account(group, workload.text("kind"))
}

fn pod_spec(workload: &Value) -> &Value {
    workload.at(match workload.text("kind") {
        "CronJob" => "spec.jobTemplate.spec.template.spec",
        _ => "spec.template.spec",
    })
}

impl<'a> Owners<'a> {
    pub fn new(live: &'a Live) -> Self {
        Self {
            live,
            served: HashMap::new(),
        }
    }

    /// The chain ends at an owner that cannot be read.
    pub fn lineage(&mut self, object: &Value) -> Lineage {
        let namespace = object["metadata"]["namespace"].as_str();
        let named = |kind: &str, name: &str| Named {
            namespace: namespace.map(str::to_owned),
            kind: kind.into(),
            name: name.into(),
        };
        let mut top = named(object.text("kind"), object.text("metadata.name"));
        let (mut excepted, mut is_covered) = (top.clone(), true);
        let mut child = object.clone();
        for _ in 0..LONGEST_CHAIN {
            let Some(reference) = controller_of(&child) else {
                break;
            };
            top = named(reference.text("kind"), reference.text("name"));
            let owner = self.read(reference, namespace);
            // As the server decides it, in the runtime's `exceptions.rs`.
            is_covered &= account_for(reference).is_some()
                && (child["kind"] == "Pod" || pod_spec(&child) == pod_spec(&owner));
            if is_covered {
                excepted = top.clone();
            }
            child = owner;
        }
        Lineage { top, excepted }
    }

    /// Null if it is gone, or cannot be read.
    fn read(&mut self, reference: &Value, namespace: Option<&str>) -> Value {
        let api_version = reference.text("apiVersion");
        let (group, version) = split_api_version(api_version);
        // Anyone can write a reference, and it becomes part of a path.
        let is_name = |it: &str| {
            it.chars()
                .all(|c| c.is_ascii_alphanumeric() || ".-".contains(c))
        };
        if !is_name(group) || !is_name(version) {
            return Value::Null;
        }
        let targets = (self.served.entry(api_version.into()))
            .or_insert_with(|| served(self.live, api_version).unwrap_or_default());
        let mut resources = targets.iter().map(|it| &it.resource);
        let found = resources
            .find(|it| *it.kind == *reference.text("kind"))
            .and_then(|it| {
                let (namespace, name) =
                    (namespace.filter(|_| it.namespaced), reference.text("name"));
                let found =
                    self.live
                        .read(&read_of(api_version, &it.plural, namespace, Some(name)));
                serde_json::from_str::<Value>(&found.ok()?.first()?.1).ok()
            });
        (found.filter(|owner| owner["metadata"]["uid"] == reference["uid"])).unwrap_or_default()
    }
}
