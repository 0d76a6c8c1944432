//! From an object to the resource that holds it, without the API server's discovery.

use kube::core::{ApiResource, GroupVersionKind, TypeMeta};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::Stored;
use crate::handler::Definition;

/// Panics unless `object` says what it is.
pub(super) fn kind_of(object: &Value) -> GroupVersionKind {
    let types = TypeMeta::deserialize(object).ok();
    let kind = types.and_then(|types| types.try_into().ok());
    kind.expect("an object needs an apiVersion and a kind")
}

/// Each of `objects` under the plural that a CRD among them, or one of the project's `own`, gives
/// its kind. Any other plural is a guess.
pub(super) fn stored(objects: &[Value], own: &[Definition]) -> Vec<Stored> {
    let own: Vec<_> = own.iter().map(|definition| json!(definition())).collect();
    let definitions: Vec<_> = (objects.iter().chain(&own))
        .filter(|object| object["kind"] == "CustomResourceDefinition")
        .map(|definition| &definition["spec"])
        .collect();
    let store = |object: &Value| {
        let kind = kind_of(object);
        let declared = (definitions.iter())
            .find(|spec| spec["group"] == *kind.group && spec["names"]["kind"] == *kind.kind)
            .and_then(|spec| spec["names"]["plural"].as_str());
        Stored {
            plural: declared.map_or_else(|| ApiResource::from_gvk(&kind).plural, str::to_owned),
            object: object.clone(),
            is_pending: false,
        }
    };
    objects.iter().map(store).collect()
}
