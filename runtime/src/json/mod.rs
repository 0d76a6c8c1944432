//! Reads JSON the way a webhook must, which serde_json does not.
//!
//! - `null` is the zero value of a string, number, list or map, as it is to Kubernetes.
//! - An error names the field and never quotes a value, which might be a secret.
//! - What a value takes once decoded is accounted for: `{}` can become a kilobyte.
//! - Parts of a document can be found, or passed over, without being decoded.

mod decoder;
mod error;
mod reader;
mod scan;
mod text;
mod unescape;

pub(crate) use decoder::{DECODED_VALUES, Decoded, Decoder};
pub use error::DecodeError;
pub(crate) use reader::{Reader, Token};
pub(crate) use text::Text;

/// The deepest nesting that is decoded. Decoding recurses, so this protects the stack.
pub(crate) const MAX_DEPTH: usize = 200;

/// How the names of serde_json's `RawValue` and arbitrary-precision `Number` start.
pub(crate) const SERDE_JSON_PRIVATE: &str = "$serde_json::private::";

/// Appends `value` as JSON. For types whose serialisation cannot fail.
pub(crate) fn write(out: &mut Vec<u8>, value: &(impl serde::Serialize + ?Sized)) {
    serde_json::to_writer(out, value).expect("plain data serialises to memory");
}

/// Appends `entries` between two brackets, with commas.
pub(crate) fn write_joined<T>(
    out: &mut Vec<u8>,
    [opener, closer]: [u8; 2],
    entries: impl IntoIterator<Item = T>,
    write_entry: impl Fn(&mut Vec<u8>, T),
) {
    out.push(opener);
    for (index, entry) in entries.into_iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write_entry(out, entry);
    }
    out.push(closer);
}
