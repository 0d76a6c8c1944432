//! Holds a value against a schema. The API server does not validate what a conversion returns.

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::schema::{Schema, Type};

impl Schema {
    /// Removes the fields that the API server would.
    pub(crate) fn prune(&self, value: &mut Value) {
        match value {
            Value::Object(members) => members.retain(|name, value| {
                let schema = self.member(name);
                schema.inspect(|schema| schema.prune(value)).is_some()
            }),
            Value::Array(items) => {
                if let Some(schema) = self.items() {
                    items.iter_mut().for_each(|item| schema.prune(item));
                }
            }
            _ => {}
        }
    }

    /// The path, from `value`, to the first part of it that is not `acceptable` to its schema.
    pub(crate) fn first_unacceptable(
        &self,
        value: &Value,
        acceptable: &impl Fn(&Self, &Value) -> bool,
    ) -> Option<String> {
        if !acceptable(self, value) {
            return Some(String::new());
        }
        match value {
            Value::Object(members) => members.iter().find_map(|(name, value)| {
                let rest = self.member(name)?.first_unacceptable(value, acceptable)?;
                Some(format!(".{name}{rest}"))
            }),
            Value::Array(items) => items.iter().find_map(|item| {
                let rest = self.items()?.first_unacceptable(item, acceptable)?;
                Some(format!("[]{rest}"))
            }),
            _ => None,
        }
    }

    /// Whether `value` itself has the right type and, for an enum, is one of its values.
    pub(crate) fn fits_type(&self, value: &Value) -> bool {
        if value.is_null() {
            return self.nullable;
        }
        let right_type = match self.r#type {
            _ if self.is_int_or_string => value.is_i64() || value.is_string(),
            None => true,
            Some(Type::Object) => value.is_object(),
            Some(Type::Array) => value.is_array(),
            Some(Type::String) => value.is_string(),
            Some(Type::Integer) => value.is_i64(),
            Some(Type::Number) => value.is_number(),
            Some(Type::Boolean) => value.is_boolean(),
        };
        right_type && (self.r#enum.is_empty() || self.r#enum.contains(value))
    }

    /// Whether `value` itself keeps to the bounds, pattern and format.
    pub(crate) fn fits_limits(&self, value: &Value) -> bool {
        let fits_size =
            |size| (self.min_size..=self.max_size.unwrap_or(usize::MAX)).contains(&size);
        match value {
            Value::Number(number) => self.fits_bounds(number),
            Value::String(text) => fits_size(text.chars().count()) && self.fits_text(text),
            Value::Array(items) => fits_size(items.len()),
            Value::Object(members) => self.max_size.is_none_or(|most| members.len() <= most),
            Value::Null | Value::Bool(_) => true,
        }
    }

    /// Whether `value` itself has the members that a whole object must.
    pub(super) fn has_required(&self, value: &Value) -> bool {
        let has_default = |name| self.member(name).is_some_and(|it| it.default.is_some());
        value.as_object().is_none_or(|members| {
            (self.required.iter()).all(|name| members.contains_key(name) || has_default(name))
                && (self.one_of.is_empty() || self.one_of.iter().any(|it| it.has_required(value)))
        })
    }

    fn fits_bounds(&self, number: &serde_json::Number) -> bool {
        let (least, most) = self.integer_range();
        let real = number.as_f64().unwrap_or(f64::NAN);
        (number.as_i64()).is_none_or(|integer| (least..=most).contains(&integer))
            && (self.minimum).is_none_or(|it| real > it || (real == it && !self.exclusive_minimum))
            && (self.maximum).is_none_or(|it| real < it || (real == it && !self.exclusive_maximum))
    }

    fn fits_text(&self, text: &str) -> bool {
        let fits_format = match self.format.as_str() {
            "date-time" => text.parse::<Timestamp>().is_ok(),
            "byte" => BASE64_STANDARD.decode(text).is_ok(),
            _ => true,
        };
        fits_format && self.regex().is_none_or(|regex| regex.is_match(text))
    }
}
