//! Marks an object that a conversion may have left incomplete.
//!
//! A review does not say whether it serves a read or a write, and a read must not fail. So the
//! object gets a label, and an admission policy that the CLI generates beside the CRD refuses to
//! store whatever has one. Unlike an annotation, a label always fits.

use super::kept;
use super::lazy_json::LazyJson;
use crate::json::DecodeError;

/// Why the field at a path may be missing from the converted object.
pub(super) enum Loss {
    NoRoom(String),
    /// The CRD is newer than this server, so the API server may prune the field.
    Unknown(String),
    /// Its kept value does not pass the schema, which may have become stricter.
    Invalid(String),
    /// It cannot be kept, and the project's edits do not carry it.
    Dropped(String),
}

impl Loss {
    pub(super) fn path(&self) -> &str {
        let (Self::NoRoom(path) | Self::Unknown(path) | Self::Invalid(path) | Self::Dropped(path)) =
            self;
        path
    }

    /// A sentence about it, in which the field is called `name`.
    pub(super) fn described(&self, name: &str) -> String {
        match self {
            Self::NoRoom(_) => format!("the annotations have no room to keep {name}"),
            Self::Unknown(_) => format!("this server is too old to convert {name}"),
            Self::Invalid(_) => format!("the value kept for {name} is not valid"),
            Self::Dropped(_) => format!("no `edit` carries {name} over"),
        }
    }

    pub(super) fn mark(&self, object: &mut LazyJson<'_>) -> Result<(), DecodeError> {
        let label = match self {
            Self::NoRoom(_) => "kept.kb-rs/no-room-for",
            Self::Unknown(_) => "kept.kb-rs/unknown-field",
            Self::Invalid(_) => "kept.kb-rs/invalid-value",
            Self::Dropped(_) => "kept.kb-rs/dropped-field",
        };
        let name = kept::legal_name(&[self.path().to_owned()]);
        let metadata = object.entry("metadata")?;
        *metadata.entry("labels")?.entry(label)? = LazyJson::of(&name);

        // Server-side apply goes through the version of each field manager, and then deletes what
        // did not come back, leaving no label. It stops at an undeclared field, and reports its
        // name. Objects to and from storage have no resourceVersion, and those that a plain
        // update compares have no managedFields.
        if matches!(self, Self::NoRoom(_))
            && metadata.member("resourceVersion")?.is_some()
            && metadata.member("managedFields")?.is_some()
        {
            let undeclared = (self.described(&name).into(), LazyJson::of(&true));
            object.make_object()?.push(undeclared);
        }
        Ok(())
    }
}
