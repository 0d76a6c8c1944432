//! From an object to the resource that holds it, without the API server's discovery.

use kube::core::{GroupVersionKind, TypeMeta};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::routes::Definition;
use crate::shared::plural;

/// Panics unless `object` says what it is.
pub(super) fn kind_of(object: &Value) -> GroupVersionKind {
    let types = TypeMeta::deserialize(object).ok();
    let kind = types.and_then(|types| types.try_into().ok());
    kind.expect("an object needs an apiVersion and a kind")
}

/// The plurals that CRDs give their kinds.
#[derive(Default)]
pub(super) struct Plurals(Vec<CrdSpec>);

#[derive(Deserialize)]
struct CrdSpec {
    group: String,
    names: CrdNames,
}

#[derive(Deserialize)]
struct CrdNames {
    kind: String,
    plural: String,
}

impl Plurals {
    pub(super) fn of_own(definitions: &[Definition]) -> Self {
        let mut plurals = Self::default();
        (definitions.iter()).for_each(|(_, crd)| plurals.learn(&json!(crd())));
        plurals
    }

    /// Takes note of `object` if it is a CRD.
    pub(super) fn learn(&mut self, object: &Value) {
        if object["kind"] == "CustomResourceDefinition" {
            self.0.extend(CrdSpec::deserialize(&object["spec"]));
        }
    }

    /// The plural of `kind`, which is a guess unless a CRD gave it.
    pub(super) fn of(&self, kind: &GroupVersionKind) -> String {
        let mut known = self.0.iter();
        let defining = known.find(|crd| crd.group == kind.group && crd.names.kind == kind.kind);
        defining.map_or_else(|| plural::guess(&kind.kind), |crd| crd.names.plural.clone())
    }
}
