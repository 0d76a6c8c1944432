//! Carries the fields that only one version has through the others, in annotations.
//!
//! These are stored with users' objects, so later releases must go on reading them. Each has a key
//! that starts with `kept.kb-rs/`, and holds a piece of one field: a JSON object whose one member
//! is named by the field's path. The pieces of a field are merged. For each list or map on the
//! path, the value is wrapped in an object keyed by item:
//!
//! ```text
//! {"spec.color":"red"}
//! {"spec.ports[].protocol":{"dns":"UDP"}}
//! ```
//!
//! No version is named, so they stay good when another version becomes the hub. Anyone who can
//! write the object can write anything in them.

mod annotations;
mod field;
mod item_key;
mod pieces;

pub(super) use annotations::Kept;
pub(super) use field::KeptField;
pub(super) use item_key::ItemKey;
pub(super) use pieces::legal_name;
