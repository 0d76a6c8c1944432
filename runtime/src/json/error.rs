use std::fmt::{self, Display};

use serde::de::{Expected, Unexpected};

use super::MAX_DEPTH;
use crate::memory::Exhausted;

/// Why JSON did not fit a type. It names the field and never holds a value.
#[derive(Debug)]
pub struct DecodeError(Box<Details>);

#[derive(Debug)]
struct Details {
    problem: String,
    /// From the faulty value outwards.
    path: Vec<Accessor>,
}

#[derive(Debug)]
enum Accessor {
    Member(String),
    Item(usize),
}

impl DecodeError {
    #[cold]
    pub(crate) fn new(problem: impl Display) -> Self {
        Self(Box::new(Details {
            problem: problem.to_string(),
            path: Vec::new(),
        }))
    }

    #[cold]
    pub(super) fn syntax(offset: usize) -> Self {
        Self::new(format_args!("malformed JSON at byte {offset}"))
    }

    #[cold]
    pub(crate) fn too_deep() -> Self {
        Self::new(format_args!("nested more than {MAX_DEPTH} levels deep"))
    }

    #[cold]
    pub(crate) fn in_member(mut self, key: &str) -> Self {
        self.0.path.push(Accessor::Member(key.to_owned()));
        self
    }

    pub(crate) fn under(self, keys: &[&str]) -> Self {
        keys.iter().copied().rfold(self, Self::in_member)
    }

    #[cold]
    pub(super) fn in_item(mut self, index: usize) -> Self {
        self.0.path.push(Accessor::Item(index));
        self
    }
}

impl From<Exhausted> for DecodeError {
    fn from(_: Exhausted) -> Self {
        Self::new(
            "too large for the memory left to decode objects in; raise the server's memory limit",
        )
    }
}

impl Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.path.iter().rev().enumerate() {
            match step {
                Accessor::Member(key) if position == 0 => f.write_str(key)?,
                Accessor::Member(key) => write!(f, ".{key}")?,
                Accessor::Item(index) => write!(f, "[{index}]")?,
            }
        }
        if !self.0.path.is_empty() {
            f.write_str(": ")?;
        }
        f.write_str(&self.0.problem)
    }
}

impl std::error::Error for DecodeError {}

impl serde::de::Error for DecodeError {
    /// Drops the message: parsers of times, base64 and the like quote their input.
    fn custom<T: Display>(_message: T) -> Self {
        Self::new("the value is not one that its type accepts")
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::new(format_args!(
            "expected {expected}, found {}",
            type_name(found)
        ))
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::new(format_args!(
            "expected {expected}, found {} that does not fit",
            type_name(found)
        ))
    }

    fn invalid_length(length: usize, expected: &dyn Expected) -> Self {
        Self::new(format_args!("expected {expected}, found {length} items"))
    }

    fn unknown_variant(_found: &str, expected: &'static [&'static str]) -> Self {
        Self::new(format_args!("expected one of {}", expected.join(", ")))
    }

    fn unknown_field(field: &str, _expected: &'static [&'static str]) -> Self {
        Self::new("the type refuses unknown fields").in_member(field)
    }

    fn missing_field(field: &'static str) -> Self {
        Self::new("missing, and the type requires it").in_member(field)
    }

    fn duplicate_field(field: &'static str) -> Self {
        Self::new("given twice").in_member(field)
    }
}

fn type_name(found: Unexpected<'_>) -> &'static str {
    match found {
        Unexpected::Bool(_) => "a boolean",
        Unexpected::Unsigned(_) | Unexpected::Signed(_) => "an integer",
        Unexpected::Float(_) => "a number",
        Unexpected::Char(_) | Unexpected::Str(_) | Unexpected::Bytes(_) => "a string",
        Unexpected::Unit | Unexpected::Option => "null",
        Unexpected::Seq => "a list",
        Unexpected::Map => "an object",
        _ => "a value",
    }
}
