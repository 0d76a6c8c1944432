//! Undoes whatever a project's code did to an object's identity.

use super::lazy_json::LazyJson;
use crate::json::DecodeError;

/// Gives `edited` the `kind` and `metadata` of `original`, but for its labels and annotations.
pub(super) fn carry_over<'a>(
    mut original: LazyJson<'a>,
    edited: &mut LazyJson<'a>,
) -> Result<(), DecodeError> {
    let mut metadata = original.remove("metadata")?.unwrap_or(LazyJson::NULL);
    // Code that built a new object, with no metadata at all, did not mean to delete the labels.
    if let Some(changed) = edited.member("metadata")?.filter(|it| !it.is_null()) {
        for name in ["labels", "annotations"] {
            metadata.remove(name)?;
            if let Some(map) = changed.remove(name)?.filter(|it| !it.is_null()) {
                *metadata.entry(name)? = map;
            }
        }
    }
    *edited.entry("metadata")? = metadata;
    *edited.entry("kind")? = original.remove("kind")?.unwrap_or(LazyJson::NULL);
    Ok(())
}
