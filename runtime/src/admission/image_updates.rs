//! Limits a Pod mutator, on an update, to the images that the update changes.
//!
//! Applying a Pod's manifest again sets each image back to what the manifest says, so the mutator
//! must run again. But Kubernetes refuses most other edits of a running Pod, and an edit of another
//! image would restart that container.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::json;

use crate::handler::{Operation, Review};
use crate::json::{DecodeError, Text};
use crate::patch::{PatchError, Snapshot};

#[derive(Deserialize)]
struct Container {
    name: Option<String>,
    image: Option<String>,
}

pub(super) fn is_pod_update(review: &Review) -> bool {
    review.operation == Operation::Update
        && review.is_kind("", "Pod")
        && review.subresource().is_none()
}

/// The patch that gives each image that `review` changes its value in the `edited` Pod.
pub(super) fn patch(review: &Review, edited: &Snapshot) -> Result<Option<Vec<u8>>, PatchError> {
    let edited = edited.to_json();
    let mut operations = Vec::new();
    for list in ["initContainers", "containers"] {
        let old = containers(review.old_object(), list)?;
        let sent = containers(review.object(), list)?;
        let edited = containers(Some(Text::new(&edited)), list)?;
        let by_name: HashMap<_, _> = edited.iter().map(|it| (&it.name, it)).collect();
        // Kubernetes refuses an update that adds, removes or moves a container.
        for (index, (old, sent)) in old.iter().zip(&sent).enumerate() {
            // A handler's own type may have no `name`.
            let unnamed = || edited.get(index).filter(|it| it.name.is_none());
            if sent.image != old.image
                && let Some(edited) = by_name.get(&sent.name).copied().or_else(unnamed)
                && edited.image.is_some()
                && edited.image != sent.image
            {
                let path = format!("/spec/{list}/{index}/image");
                operations.push(json!({"op": "add", "path": path, "value": edited.image}));
            }
        }
    }
    Ok((!operations.is_empty()).then(|| json!(operations).to_string().into_bytes()))
}

fn containers(pod: Option<Text<'_>>, list: &str) -> Result<Vec<Container>, DecodeError> {
    let found = pod.map(|it| it.decode_at(&["spec", list])).transpose()?;
    Ok(found.flatten().map(|it| it.value).unwrap_or_default())
}
