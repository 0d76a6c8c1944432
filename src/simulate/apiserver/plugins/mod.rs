//! What the admission plugins that are on by default change, from `plugin/pkg/admission`.
//!
//! Their checks (LimitRange bounds, Pod Security, quotas) are validation, and are not here.

mod pod;
#[cfg(test)]
mod tests;
mod tolerations;

use std::cmp::Reverse;

use serde_json::{Value, json};

use super::Draw;
use super::draw::NOW;
use super::edit::Edit;
use crate::model::catalogue::Resource;

/// The objects that plugins read. They come decoded and with their defaults.
pub trait Lookup {
    /// One object, `None` if it is known not to exist, or [`Stop::Unknown`].
    fn get(
        &self,
        api_version: &str,
        plural: &str,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Value>, Stop>;

    /// The objects of one kind that were supplied.
    fn list(
        &self,
        api_version: &str,
        plural: &str,
        namespace: Option<&str>,
    ) -> Result<Vec<Value>, Stop>;
}

/// Why an object gets no further than the plugins.
#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    /// A plugin refuses the object.
    Refused(String),
    /// A plugin needs an object about which nothing is known.
    Unknown(String),
}

/// Runs the plugins in the API server's order. `old` is the stored object of an update.
/// Says whether there are any for such a request.
pub fn run_plugins(
    resource: &Resource,
    object: &mut Value,
    old: Option<&Value>,
    cluster: &dyn Lookup,
    draw: Draw,
) -> Result<bool, Stop> {
    if resource.subresource.is_some() {
        return Ok(false);
    }
    let protect = |object: &mut Value, finalizer| object.include("metadata.finalizers", finalizer);
    match (&*resource.group, &*resource.kind, old) {
        ("", "Pod", None) => pod::create(object, cluster, draw)?,
        ("", "Pod", Some(old)) => pod::update(object, old),
        ("", "Node", None) => {
            let taint = json!({"key": tolerations::NOT_READY, "effect": "NoSchedule"});
            let is_same = |it: &Value| it["key"] == taint["key"] && it["effect"] == taint["effect"];
            if !object.list("spec.taints").iter().any(is_same) {
                object.push("spec.taints", taint);
            }
        }
        ("", "PersistentVolume", None) => protect(object, "kubernetes.io/pv-protection"),
        ("", "PersistentVolumeClaim", None) => {
            STORAGE_CLASS.choose(object, cluster)?;
            protect(object, "kubernetes.io/pvc-protection");
        }
        ("storage.k8s.io", "VolumeAttributesClass", None) => {
            protect(object, "kubernetes.io/vac-protection");
        }
        ("networking.k8s.io", "Ingress", None) => INGRESS_CLASS.choose(object, cluster)?,
        _ => return Ok(false),
    }
    Ok(true)
}

/// A kind of class, of which one can be marked as the default.
struct Class {
    api_version: &'static str,
    plural: &'static str,
    /// The annotations that mark the default.
    marks: &'static [&'static str],
    /// Where an object names its class.
    field: &'static str,
    /// The older way to name it.
    annotation: &'static str,
}

const STORAGE_CLASS: Class = Class {
    api_version: "storage.k8s.io/v1",
    plural: "storageclasses",
    marks: &[
        "storageclass.kubernetes.io/is-default-class",
        "storageclass.beta.kubernetes.io/is-default-class",
    ],
    field: "spec.storageClassName",
    annotation: "volume.beta.kubernetes.io/storage-class",
};

const INGRESS_CLASS: Class = Class {
    api_version: "networking.k8s.io/v1",
    plural: "ingressclasses",
    marks: &["ingressclass.kubernetes.io/is-default-class"],
    field: "spec.ingressClassName",
    annotation: "kubernetes.io/ingress.class",
};

impl Class {
    /// Gives the newest default class to an object that names none.
    fn choose(&self, object: &mut Value, cluster: &dyn Lookup) -> Result<(), Stop> {
        if object.has(self.field) || !object.at("metadata.annotations")[self.annotation].is_null() {
            return Ok(());
        }
        let classes = cluster.list(self.api_version, self.plural, None)?;
        let defaults = classes
            .iter()
            .map(|class| &class["metadata"])
            .filter(|metadata| {
                self.marks
                    .iter()
                    .any(|mark| metadata["annotations"][mark] == "true")
            });
        let ranked = defaults.map(|metadata| {
            let created = metadata["creationTimestamp"].as_str().unwrap_or(NOW);
            (Reverse(created), metadata.text("name"))
        });
        if let Some((_, name)) = ranked.min() {
            object.set(self.field, name);
        }
        Ok(())
    }
}
