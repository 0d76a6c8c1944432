//! What `kb-rs try` and a project tell each other about the stand-in cluster. kb-rs compiles this
//! same file.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A kind of resource, as the URL names it.
#[derive(Clone, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct Collection {
    /// The group, if it has one, and the version.
    pub api_version: String,
    /// The resource's name.
    pub plural: String,
}

/// An object that the cluster holds.
#[derive(Deserialize, Serialize)]
pub struct Stored {
    /// The name of its collection in a URL.
    pub plural: String,
    /// The object.
    pub object: Value,
    /// Whether it is yet to be admitted, and so in no list. Other kinds' handlers find it by name.
    #[serde(default)]
    pub is_pending: bool,
}

/// What happens to the cluster between calls.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// The calls that follow are about an object of this collection.
    Begin(Collection),
    /// Adds or replaces an object.
    Store(Stored),
    /// Removes the object of this one's name.
    Remove(Stored),
    /// Undoes the last removal, unless that object was pending.
    Restore,
}

/// The URL paths of reads that no supplied object answered. A verdict that rests on one may be wrong.
#[derive(Default, Deserialize, Serialize)]
pub struct Missing {
    /// Read at start-up, or watched. Any later call may depend on what was kept of these.
    pub state: BTreeSet<String>,
    /// Read during one call.
    pub handler: BTreeSet<String>,
}
