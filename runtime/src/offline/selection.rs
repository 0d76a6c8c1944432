//! The `labelSelector` and `fieldSelector` of a list or a watch.

use serde::Deserialize;
use serde_json::Value;

use crate::shared::selector::{Labels, Selector};

pub(super) struct Selection {
    labels: Selector,
    fields: Selector,
}

impl Selection {
    pub(super) fn parse(labels: &str, fields: &str) -> anyhow::Result<Self> {
        let parse = |text: &str| match text.trim() {
            "" => Ok(Selector::default()),
            text => Selector::parse(text),
        };
        Ok(Self {
            labels: parse(labels)?,
            fields: parse(fields)?,
        })
    }

    /// Whether the object whose JSON is `text` is selected. A missing field is empty.
    pub(super) fn has(&self, text: &str) -> bool {
        if self.labels == Selector::default() && self.fields == Selector::default() {
            return true;
        }
        let object: Value = serde_json::from_str(text).unwrap_or_default();
        let field = |path: &str| match path.split('.').fold(&object, |value, key| &value[key]) {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        let labels = Labels::deserialize(&object["metadata"]["labels"]).unwrap_or_default();
        self.labels.matches(&labels)
            && (self.fields.requirements()).all(|test| test.accepts(Some(&field(&test.key))))
    }
}
