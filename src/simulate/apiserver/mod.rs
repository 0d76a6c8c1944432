//! What the API server does to an object, as pure functions on JSON.

mod decode;
mod quantity;

pub use decode::{Fault, FaultKind, Form};
pub use quantity::{InvalidQuantity, Quantity};
