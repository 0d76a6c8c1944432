//! Turns a handler's edit of a typed value into a JSON Patch for the text that was sent.
//!
//! Three documents take part. *Sent* is the API server's JSON. *Before* and *after* are
//! snapshots of the typed value on either side of the handler. Only what differs between before
//! and after is the handler's doing; sent says where, and with which operation, to apply it.
//! This module knows JSON and nothing of admission.

mod align;
mod capture;
mod diff;
mod leaves;
mod list;
mod operations;
mod origins;
mod rearrange;
mod snapshot;

use std::fmt;

pub(crate) use snapshot::Snapshot;

use crate::json::{DecodeError, Text};

/// The RFC 6902 patch that makes the edit from `before` to `after` in `sent`, which lies under
/// the keys `location` of the patched document. `None` if there is nothing to change.
pub(crate) fn between(
    before: &Snapshot,
    after: &Snapshot,
    sent: Text<'_>,
    location: &[&str],
) -> Result<Option<Vec<u8>>, PatchError> {
    if before.root() == after.root() {
        return Ok(None);
    }
    let mut operations = operations::Operations::under(location);
    diff::value(&mut operations, before.root(), after.root(), sent)?;
    Ok(operations.finish())
}

/// Why no patch could be made.
#[derive(Debug)]
pub(crate) enum PatchError {
    /// The type's `Serialize` failed. Its message is dropped, as it may quote a value.
    Unserializable,
    Unreadable(DecodeError),
    /// Items of the list at this pointer cannot be told apart, and a wrong guess would lose
    /// fields or give them to another item.
    Ambiguous {
        pointer: String,
        /// Whether the items' type has a field such as `name` already.
        has_names: bool,
    },
}

impl From<DecodeError> for PatchError {
    fn from(error: DecodeError) -> Self {
        Self::Unreadable(error)
    }
}

impl fmt::Display for PatchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unserializable => f.write_str("the handler's type does not serialise to JSON"),
            Self::Unreadable(error) => error.fmt(f),
            Self::Ambiguous { pointer, has_names } => {
                write!(
                    f,
                    "cannot tell which items of {pointer} the handler kept, and they have fields \
                     that its type does not name; "
                )?;
                if !has_names {
                    f.write_str(
                        "give the item's type a field that identifies it, such as `name`, or ",
                    )?;
                }
                f.write_str(
                    "let each item carry its other fields, by adding `#[serde(flatten)] rest: \
                     serde_json::Map<String, serde_json::Value>` to its type",
                )
            }
        }
    }
}

impl std::error::Error for PatchError {}

impl serde::ser::Error for PatchError {
    fn custom<T: fmt::Display>(_message: T) -> Self {
        Self::Unserializable
    }
}
