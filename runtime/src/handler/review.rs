//! What the API server asks about, once `admission` has read it.

use std::sync::OnceLock;

use k8s_openapi::api::authentication::v1::UserInfo;
use kube::core::{GroupVersionKind, GroupVersionResource};
use serde::Deserialize;

use super::Operation;
use crate::json::Text;
use crate::policy::AnySettings;

pub(crate) struct Review {
    /// The text that holds the objects.
    pub(crate) body: String,
    pub(crate) api_version: &'static str,
    pub(crate) operation: Operation,
    pub(crate) kind: GroupVersionKind,
    pub(crate) resource: GroupVersionResource,
    pub(crate) fields: Fields,
}

/// What a review can do without, and its `uid`.
#[derive(Default)]
pub(crate) struct Fields {
    pub(crate) uid: String,
    pub(crate) request_kind: Option<GroupVersionKind>,
    pub(crate) request_resource: Option<GroupVersionResource>,
    pub(crate) user: UserInfo,
    pub(crate) subresource: String,
    pub(crate) name: String,
    pub(crate) namespace: String,
    pub(crate) dry_run: bool,
    /// Where each starts in the body, unless it is null.
    pub(crate) object: Option<usize>,
    pub(crate) old_object: Option<usize>,
    pub(crate) options: Option<usize>,
    /// Those of the policy that was in force when the call came.
    pub(crate) settings: Option<AnySettings>,
    names: OnceLock<Names>,
}

/// From the object's own metadata, for when the request lacks them.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Names {
    name: String,
    generate_name: String,
    namespace: String,
}

impl Review {
    pub(crate) fn object(&self) -> Option<Text<'_>> {
        self.text_at(self.fields.object)
    }

    pub(crate) fn old_object(&self) -> Option<Text<'_>> {
        self.text_at(self.fields.old_object)
    }

    pub(crate) fn options(&self) -> Option<Text<'_>> {
        self.text_at(self.fields.options)
    }

    fn text_at(&self, offset: Option<usize>) -> Option<Text<'_>> {
        offset.map(|offset| Text::new(&self.body[offset..]))
    }

    /// No less than the length of the object's text.
    pub(crate) fn size(&self) -> usize {
        self.body.len()
    }

    /// Whether `word` occurs anywhere in the review.
    pub(crate) fn mentions(&self, word: &str) -> bool {
        self.body.contains(word)
    }

    pub(crate) fn subresource(&self) -> Option<&str> {
        non_empty(&self.fields.subresource)
    }

    pub(crate) fn name(&self) -> &str {
        (self.own_name()).unwrap_or_else(|| &self.names().generate_name)
    }

    /// `None` until a name has been generated.
    pub(crate) fn own_name(&self) -> Option<&str> {
        non_empty(&self.fields.name).or_else(|| non_empty(&self.names().name))
    }

    pub(crate) fn namespace(&self) -> Option<&str> {
        non_empty(&self.fields.namespace).or_else(|| non_empty(&self.names().namespace))
    }

    fn names(&self) -> &Names {
        self.fields.names.get_or_init(|| {
            let metadata = self
                .object()
                .or(self.old_object())
                .map(|object| object.decode_at(&["metadata"]));
            metadata
                .and_then(|found| found.ok()?)
                .map(|names| names.value)
                .unwrap_or_default()
        })
    }

    pub(crate) fn is_dry_run(&self) -> bool {
        let asks = |text: Option<Text<'_>>, path| {
            text.is_some_and(|text| {
                matches!(text.decode_at::<Vec<String>>(path), Ok(Some(stages)) if !stages.value.is_empty())
            })
        };
        self.fields.dry_run
            || asks(self.options(), &["dryRun"])
            // `kubectl drain --dry-run=server` says so only inside the Eviction.
            || self.is_kind("policy", "Eviction") && asks(self.object(), &["deleteOptions", "dryRun"])
    }

    pub(crate) fn is_kind(&self, group: &str, kind: &str) -> bool {
        self.kind.group == group && self.kind.kind == kind
    }
}

fn non_empty(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}
