//! The project's own APIs, other people's CRDs, and conversion.

mod conversion;
mod imported;
mod operator;
mod own;
mod removal;
mod schemas;
