//! The pull policy that follows from an image reference.

use crate::shared::image::Image;

/// `Always` for a valid reference to the tag `latest`, written or implied.
pub(super) fn pull_policy(reference: &str) -> &'static str {
    match reference.parse::<Image>() {
        Ok(image) if image.tag() == Some("latest") || !image.is_pinned() => "Always",
        _ => "IfNotPresent",
    }
}
