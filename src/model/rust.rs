//! Rust names for Kubernetes things.

use std::fmt;
use std::str::FromStr;

use anyhow::{Error, Result, ensure};
use heck::{ToSnakeCase, ToUpperCamelCase};

use super::names::{Kind, shorten, slug};

/// Names that a scaffolded file already uses, from its imports, its derives or Rust's prelude.
const TAKEN_TYPES: &[&str] = &[
    "Box",
    "Clone",
    "Conversion",
    "CustomResource",
    "Debug",
    "Default",
    "Deserialize",
    "Err",
    "From",
    "IntOrString",
    "Into",
    "JsonSchema",
    "None",
    "ObjectMeta",
    "Ok",
    "Option",
    "PartialEq",
    "Request",
    "Result",
    "Self",
    "Serialize",
    "Some",
    "State",
    "String",
    "Vec",
    "Verdict",
];

/// Whether `text` can name something in Rust as it stands.
pub fn is_identifier(text: &str) -> bool {
    let plain = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    plain && text != "gen" && syn::parse_str::<syn::Ident>(text).is_ok()
}

/// A module's name, which is also its file's, from words that may hold dots and dashes.
pub fn module_name(words: &[&str]) -> String {
    shorten(&slug(&words.join("-")).replace('-', "_"), 80, '_')
}

/// The struct that stands for `kind`.
pub fn type_name(kind: &Kind) -> String {
    let usable = kind.starts_with(|first: char| first.is_ascii_uppercase()) && !kind.contains('-');
    untaken(if usable {
        kind.to_string()
    } else {
        kind.to_upper_camel_case()
    })
}

fn untaken(name: String) -> String {
    if TAKEN_TYPES.contains(&name.as_str()) {
        name + "Object"
    } else {
        name
    }
}

/// What a handler calls an object of `kind`.
pub fn variable_name(kind: &str) -> String {
    let name = kind.to_snake_case();
    let taken = ["request", "state", "allow", "deny", "invalid"].contains(&name.as_str());
    if is_identifier(&name) && !taken && name.len() <= 45 {
        name
    } else {
        "object".to_owned()
    }
}

/// A path to a type, such as `operator::v1::Widget`: identifiers and `::`, and so never other code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypePath(String);

impl FromStr for TypePath {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let segments: Vec<_> = text
            .strip_prefix("crate::")
            .unwrap_or(text)
            .split("::")
            .collect();
        ensure!(
            text.contains("::") && segments.iter().all(|segment| is_identifier(segment)),
            "{text:?} is not a path to a type: write it as `some_crate::Widget` or \
             `crate::module::Widget`"
        );
        Ok(Self(text.to_owned()))
    }
}

impl TypePath {
    /// The whole path.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The crate that the path starts in, which may be `crate`.
    pub fn root(&self) -> &str {
        self.0.split("::").next().unwrap_or_default()
    }

    /// The type's own name.
    pub fn name(&self) -> &str {
        self.0.rsplit("::").next().unwrap_or_default()
    }

    /// The name that a scaffolded file imports the type under.
    pub fn local_name(&self) -> String {
        untaken(self.name().to_owned())
    }

    /// What follows `use`.
    pub fn import(&self) -> String {
        match self.local_name() {
            alias if alias != self.name() => format!("{self} as {alias}"),
            _ => self.0.clone(),
        }
    }
}

impl fmt::Display for TypePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
