//! Carries the fields that only one version has through the others, in an annotation.

mod annotation;
mod field;
mod item_key;

pub(super) use annotation::Kept;
pub(super) use field::KeptField;
pub(super) use item_key::ItemKey;
