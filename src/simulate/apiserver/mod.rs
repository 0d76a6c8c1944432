//! What the API server does to an object, as pure functions on JSON.

mod controllers;
mod decode;
mod defaults;
mod draw;
pub(super) mod edit;
mod plugins;
mod strategies;
#[cfg(test)]
mod testing;

pub use crate::shared::quantity::{InvalidQuantity, Quantity};
pub use controllers::{Child, child_of, controller_account};
pub use decode::{Fault, FaultKind, Form};
pub use defaults::apply_defaults;
pub use draw::Draw;
pub use plugins::{Lookup, Stop, run_plugins};
pub use strategies::{Context, before_mutation, prepare};
