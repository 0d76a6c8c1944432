//! Makes objects that fit a schema.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::pattern;
use crate::conversion::path::{Path, PathSegment, STANDARD_FIELDS};
use crate::conversion::schema::{Schema, Type};
use crate::conversion::version::Version;

/// How often to try for a scalar that keeps to all of its limits.
const ATTEMPTS: usize = 50;

/// The only values to use for one field.
pub(super) struct Examples {
    pub(super) path: Path,
    pub(super) values: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    /// Every field is set.
    Full,
    /// Only optional fields are left out.
    Valid,
    /// Any field is left out, as in server-side apply.
    Partial,
}

pub(super) struct Generator<'a> {
    random: Rng,
    extent: Extent,
    examples: Vec<&'a Examples>,
}

impl<'a> Generator<'a> {
    pub(super) fn new(seed: u64, examples: Vec<&'a Examples>) -> Self {
        Self {
            random: Rng::with_seed(seed),
            extent: [Extent::Full, Extent::Valid, Extent::Partial][(seed % 3) as usize],
            examples,
        }
    }

    pub(super) fn object(mut self, version: &Version) -> Value {
        let mut object = self.members(&version.schema, &Path::default());
        object["apiVersion"] = json!(version.api_version);
        object["kind"] = json!(version.kind);
        if self.extent != Extent::Partial {
            object["metadata"] = json!({
                "name": "generated",
                "uid": "00000000-0000-0000-0000-000000000000",
                "labels": {"app": "test"},
                "annotations": {"note": "test"},
            });
        }
        object
    }

    /// `None` if no value that fits was found.
    fn value(&mut self, schema: &Schema, path: &Path) -> Option<Value> {
        if let Some(examples) = self.examples.iter().find(|it| it.path == *path) {
            return self.random.choice(&examples.values).cloned();
        }
        if self.extent != Extent::Full && schema.nullable && self.random.u8(..8) == 0 {
            return Some(Value::Null);
        }
        if !schema.r#enum.is_empty() {
            let values: Vec<_> = schema.r#enum.iter().filter(|it| !it.is_null()).collect();
            return self.random.choice(values).cloned();
        }
        match schema.r#type {
            Some(Type::Object) => Some(self.members(schema, path)),
            Some(Type::Array) => {
                let (items, path) = (schema.items()?, path.join(&[PathSegment::Items]));
                (0..self.size(schema))
                    .map(|_| self.value(items, &path))
                    .collect()
            }
            _ => {
                (0..ATTEMPTS).find_map(|_| self.scalar(schema).filter(|it| schema.fits_limits(it)))
            }
        }
    }

    fn members(&mut self, schema: &Schema, path: &Path) -> Value {
        let chosen = self
            .random
            .choice(&schema.one_of)
            .map_or(&[][..], |it| &it.required);
        let mut members = Map::new();
        for (name, property) in &schema.properties {
            let is_alternative = schema.one_of.iter().any(|it| it.required.contains(name));
            if (is_alternative && !chosen.contains(name))
                || (path.is_empty() && STANDARD_FIELDS.contains(&name.as_str()))
            {
                continue;
            }
            let is_wanted = match self.extent {
                Extent::Full => true,
                Extent::Valid if is_alternative || schema.required.contains(name) => true,
                Extent::Valid | Extent::Partial => self.random.u8(..3) > 0,
            };
            if is_wanted
                && let Some(value) =
                    self.value(property, &path.join(&[PathSegment::Field(name.clone())]))
            {
                members.insert(name.clone(), value);
            }
        }
        if let Some(values) = schema.values() {
            let path = path.join(&[PathSegment::Values]);
            for index in 0..self.size(schema) {
                members.extend(
                    self.value(values, &path)
                        .map(|it| (format!("key{index}"), it)),
                );
            }
        }
        Value::Object(members)
    }

    fn size(&mut self, schema: &Schema) -> usize {
        let least = schema
            .min_size
            .max(usize::from(self.extent == Extent::Full));
        (self.random.usize(least..=least + 2)).min(schema.max_size.unwrap_or(usize::MAX))
    }

    fn scalar(&mut self, schema: &Schema) -> Option<Value> {
        Some(match schema.r#type {
            Some(Type::Boolean) => json!(self.random.bool()),
            Some(Type::Integer) => json!(self.integer(schema)),
            Some(Type::Number) => {
                json!(self.integer(schema) as f64 + f64::from(self.random.u8(..4)) / 4.0)
            }
            None if self.random.bool() => json!(self.random.u8(..)),
            _ => json!(self.string(schema)?),
        })
    }

    /// Mostly small, and sometimes at either end of what is allowed.
    fn integer(&mut self, schema: &Schema) -> i64 {
        let (least, most) = schema.integer_range();
        let least = schema.minimum.map_or(least, |bound| bound as i64);
        let most = schema.maximum.map_or(most, |bound| bound as i64);
        match self.random.u8(..10) {
            0 => least,
            1 => most,
            2 => 0,
            _ => least
                .max(0)
                .saturating_add(self.random.i64(..).rem_euclid(100))
                .min(most),
        }
    }

    fn string(&mut self, schema: &Schema) -> Option<String> {
        if let Some(pattern) = &schema.pattern {
            return pattern::matching(pattern, &mut self.random);
        }
        let digit = self.random.u8(1..10);
        Some(match schema.format.as_str() {
            "date-time" => format!("2030-01-0{digit}T12:30:00Z"),
            "date" => format!("2030-01-0{digit}"),
            "duration" => format!("{digit}s"),
            "byte" => format!("AAA{digit}"),
            "uuid" => format!("00000000-0000-4000-8000-00000000000{digit}"),
            "ipv4" | "ip" => format!("192.0.2.{digit}"),
            "ipv6" => format!("2001:db8::{digit}"),
            "uri" => format!("https://example.com/{digit}"),
            _ if digit == 1 => (*self.random.choice(&["", "a \"b\"\n\\", "é世"])?).to_owned(),
            _ => (0..schema.min_size + usize::from(digit))
                .map(|_| self.random.lowercase())
                .take(schema.max_size.unwrap_or(usize::MAX))
                .collect(),
        })
    }
}
