//! The policies that keep the project's Namespace from being deleted with custom resources in it.

use anyhow::Result;
use serde_json::{Value, json};

use super::Inputs;
use crate::model::crd::name_of;
use crate::model::names::shorten;

/// Beside the CRDs and not in `config/default`, whose deletion they must outlast.
pub const PATH: &str = "config/crd/guards.yaml";

/// Leaves room for the longest project name, and an overlay's prefix, within 253 characters.
pub(super) const MAX_NAME: usize = 150;
pub(super) const MAX_LABEL_VALUE: usize = 63;

/// The text of [`PATH`], unless no kind of the project's lives in namespaces.
pub fn file(inputs: &Inputs) -> Result<Option<String>> {
    let guard = |crd: &Value| {
        let readable = (inputs.blueprint.kinds.iter())
            .filter(|kind| kind.resource.crd_name() == name_of(crd))
            .filter(|kind| kind.resource.namespaced && kind.is_served);
        // The stored version can be read and deleted with the converter gone.
        let resource = &readable.max_by_key(|kind| kind.is_stored)?.resource;
        Some(json!({
            "name": shorten(&format!("keep-{}", name_of(crd)), MAX_NAME, '-'),
            "crd": shorten(name_of(crd), MAX_LABEL_VALUE, '-'),
            "apiVersion": resource.object_api_version,
            "kind": resource.kind,
            "resource": format!("{}.{}.{}", resource.plural, resource.version, resource.group),
        }))
    };
    let guards: Vec<_> = inputs.crds.iter().filter_map(guard).collect();
    (!guards.is_empty())
        .then(|| inputs.template(PATH, json!({"guards": guards})))
        .transpose()
}
