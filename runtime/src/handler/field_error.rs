use std::fmt;

use serde::{Deserialize, Serialize};

/// What is wrong with one field. Give a list of them to [`deny_fields`](crate::deny_fields).
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct FieldError {
    /// The field's path, such as `spec.containers[0].image`.
    pub field: String,
    /// What is wrong with it.
    pub message: String,
    reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
enum Reason {
    #[serde(rename = "FieldValueInvalid")]
    Invalid,
    #[serde(rename = "FieldValueRequired")]
    Required,
    #[serde(rename = "FieldValueForbidden")]
    Forbidden,
}

impl FieldError {
    /// The field has a value that the rule does not accept.
    pub fn invalid(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            field: field.into(),
            message: message.into(),
            reason: Reason::Invalid,
        }
    }

    /// The field must be set.
    pub fn required(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            reason: Reason::Required,
            ..Self::invalid(field, message)
        }
    }

    /// The field must not be set, or not changed.
    pub fn forbidden(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            reason: Reason::Forbidden,
            ..Self::invalid(field, message)
        }
    }

    /// The same for two errors that differ only in list indexes, which shift as items come and go.
    pub(super) fn without_indexes(&self) -> (String, String) {
        let mut parts = self.field.split('[');
        let mut field = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let after_digits =
                part.trim_start_matches(|character: char| character.is_ascii_digit());
            field.push('[');
            field.push_str(if after_digits.starts_with(']') {
                after_digits
            } else {
                part
            });
        }
        (field, self.message.clone())
    }
}

impl fmt::Display for FieldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.field, self.message)
    }
}
