//! What is wrong with a manifest, and where. No message quotes a value, which may be a secret.

use std::fmt;

use serde_json::Value;

use crate::model::suggest::nearest;

/// A field that strict validation refuses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// Such as `spec.containers[0].resource`.
    pub path: String,
    /// Which rule the field breaks.
    pub kind: FaultKind,
    /// The cause, then the fix.
    pub message: String,
}

/// The rules of decoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// The kind has no such field. The API server drops it unless validation is strict.
    UnknownField,
    /// The value cannot be read as the field's type.
    WrongType,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.message)
    }
}

/// A path that costs nothing until a fault needs it.
pub enum Place<'a> {
    Root,
    Field(&'a Place<'a>, &'a str),
    Item(&'a Place<'a>, usize),
}

impl Place<'_> {
    pub fn unknown_field<'k>(&self, known: impl IntoIterator<Item = &'k str>) -> Fault {
        let meant = match self {
            Self::Field(_, name) => nearest(name, known),
            _ => None,
        };
        let fix = match meant {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => "check its indentation, or remove it".to_owned(),
        };
        Fault {
            path: self.to_string(),
            kind: FaultKind::UnknownField,
            message: format!("unknown field; {fix}"),
        }
    }

    pub fn wrong_type(&self, message: String) -> Fault {
        Fault {
            path: self.to_string(),
            kind: FaultKind::WrongType,
            message,
        }
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_$".contains(c);
        match self {
            Self::Root => Ok(()),
            Self::Item(parent, index) => write!(f, "{parent}[{index}]"),
            Self::Field(parent, name) if name.is_empty() || !name.chars().all(is_plain) => {
                write!(f, "{parent}[{name:?}]")
            }
            Self::Field(Self::Root, name) => f.write_str(name),
            Self::Field(parent, name) => write!(f, "{parent}.{name}"),
        }
    }
}

/// The JSON types that a field can ask for.
#[derive(Clone, Copy)]
pub enum Needed {
    String,
    Boolean,
    Integer,
    Number,
    IntegerOrString,
    List,
    Map,
}

impl Needed {
    /// Says why `value` will not do, if it will not.
    pub fn check(self, value: &Value) -> Result<(), String> {
        let (fits, needed) = match self {
            Self::String => (value.is_string(), "a string"),
            Self::Boolean => (value.is_boolean(), "a boolean"),
            Self::Integer => (value.is_i64(), "an integer"),
            Self::Number => (value.is_number(), "a number"),
            Self::IntegerOrString => (
                value.is_i64() || value.is_string(),
                "an integer or a string",
            ),
            Self::List => (value.is_array(), "a list"),
            Self::Map => (value.is_object(), "a map"),
        };
        if fits {
            return Ok(());
        }
        let found = match value {
            Value::Null => "null",
            Value::Bool(_) => "a boolean",
            Value::Number(_) => "a number",
            Value::String(_) => "a string",
            Value::Array(_) => "a list",
            Value::Object(_) => "a map",
        };
        let fix = match (self, value) {
            (_, Value::Null) => "give it a value, or remove it",
            (Self::Integer | Self::IntegerOrString, Value::Number(_)) => {
                "write a whole number of at most 18 digits"
            }
            (Self::String | Self::IntegerOrString, Value::Bool(_) | Value::Number(_)) => {
                "put it in quotes"
            }
            (Self::Boolean, _) => "write true or false, without quotes",
            (Self::Integer | Self::Number, _) => "write digits, without quotes",
            (Self::List, _) => "start each item with `- `",
            (Self::Map, _) => "write `key: value` lines under it",
            (Self::String | Self::IntegerOrString, _) => "write a single value",
        };
        Err(format!("is {found}, and Kubernetes needs {needed}; {fix}"))
    }
}
