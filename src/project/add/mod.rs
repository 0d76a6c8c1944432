//! Planning what `create` adds. Each part leaves alone what the project has already.

mod api;
mod conversion;
mod handler;
mod types;

pub use api::{NewApi, Versions};
pub use conversion::{Spoke, conversions};
pub use handler::HandlerChoices;
pub use types::{imported_crd, imported_types, library_of};
