//! What stands in for the cluster: the objects that were supplied.

use std::collections::HashMap;

use serde_json::Value;

use crate::input::{labels, text};
use crate::model::exemption::NAMESPACE_NAME_LABEL;
use crate::model::selector::Labels;

/// What is known about the cluster that requests go to.
pub struct World {
    namespaces: HashMap<String, Labels>,
    is_complete: bool,
}

impl World {
    /// A cluster that holds `objects`, and if it `is_complete`, nothing else that a handler reads.
    pub(super) fn new<'a>(objects: impl Iterator<Item = &'a Value>, is_complete: bool) -> Self {
        let mut world = Self {
            namespaces: HashMap::new(),
            is_complete,
        };
        objects.for_each(|object| world.store(object));
        world
    }

    /// Takes note of `object`, in place of any earlier form of it.
    pub(super) fn store(&mut self, object: &Value) {
        if object["apiVersion"] == "v1" && object["kind"] == "Namespace" {
            let name = text(&object["metadata"]["name"]);
            let mut labels = labels(object);
            labels.insert(NAMESPACE_NAME_LABEL.into(), name.into());
            self.namespaces.insert(name.into(), labels);
        }
    }

    /// The labels of a Namespace, if it was supplied.
    pub(super) fn namespace_labels(&self, name: &str) -> Option<&Labels> {
        self.namespaces.get(name)
    }

    /// Whether an object that a handler did not find is known not to exist.
    pub(super) fn is_complete(&self) -> bool {
        self.is_complete
    }
}
