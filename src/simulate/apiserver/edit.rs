//! Reading and editing JSON by dotted paths, such as `spec.replicas`.
//!
//! A *pattern* is a path in which `*` stands for each item of a list, and `a|b` for both fields.
//! `null` counts as absent throughout.

use serde_json::{Map, Value};

/// The pattern for every container in a Pod's spec.
pub(super) const CONTAINERS: &str = "containers|initContainers|ephemeralContainers.*";

pub trait Edit {
    /// The value at `path`, or `null`.
    fn at(&self, path: &str) -> &Value;
    /// Everything that `pattern` matches.
    fn all(&self, pattern: &str) -> Vec<&Value>;
    /// Calls `visit` on everything that `pattern` matches.
    fn each(&mut self, pattern: &str, visit: impl FnMut(&mut Value));
    /// The value at `path`, where `{}` is put if there is none.
    fn make(&mut self, path: &str) -> &mut Value;
    /// Sets one field, whose name may hold dots. `null` removes it.
    fn put(&mut self, key: &str, value: impl Into<Value>);
    /// Sets `path`, and makes its parents. `null` removes it.
    fn set(&mut self, path: &str, value: impl Into<Value>);
    /// Sets the last field of `pattern` where it is absent and its parent is there.
    fn fill(&mut self, pattern: &str, value: impl Into<Value> + Clone);
    /// Like [`Edit::fill`], for fields that Go encodes as `0` or `""` when they are not set.
    fn fill_zero(&mut self, pattern: &str, value: impl Into<Value> + Clone);
    /// Removes the last field of `pattern`.
    fn unset(&mut self, pattern: &str);
    /// Appends to the list at `path`.
    fn push(&mut self, path: &str, item: impl Into<Value>);

    fn has(&self, path: &str) -> bool {
        !self.at(path).is_null()
    }

    /// The string at `path`, or `""`.
    fn text(&self, path: &str) -> &str {
        self.at(path).as_str().unwrap_or_default()
    }

    fn list(&self, path: &str) -> &[Value] {
        self.at(path).as_array().map_or(&[], Vec::as_slice)
    }

    fn entries(&self, path: &str) -> impl Iterator<Item = (&String, &Value)> {
        self.at(path).as_object().into_iter().flatten()
    }

    /// Whether `path` holds no list or map with something in it.
    fn lacks(&self, path: &str) -> bool {
        self.list(path).is_empty() && self.entries(path).next().is_none()
    }

    /// Makes `path` what it is in `source`.
    fn copy(&mut self, path: &str, source: &Value) {
        self.set(path, source.at(path).clone());
    }

    /// Appends to the list at `path`, unless `item` is in it.
    fn include(&mut self, path: &str, item: &str) {
        if !self.list(path).iter().any(|present| present == item) {
            self.push(path, item);
        }
    }
}

impl Edit for Value {
    fn at(&self, path: &str) -> &Value {
        steps(path).fold(self, |value, key| &value[key])
    }

    fn all(&self, pattern: &str) -> Vec<&Value> {
        steps(pattern).fold(vec![self], |found, step| {
            let mut next = Vec::new();
            for value in found {
                match value {
                    Value::Array(items) if step == "*" => next.extend(items),
                    _ => next.extend(alternatives(step).map(|key| &value[key])),
                }
            }
            next.retain(|value| !value.is_null());
            next
        })
    }

    fn each(&mut self, pattern: &str, mut visit: impl FnMut(&mut Value)) {
        walk(self, pattern, &mut visit);
    }

    fn make(&mut self, path: &str) -> &mut Value {
        steps(path).fold(self, |value, key| {
            let field = fields(value).entry(key).or_insert(Value::Null);
            if field.is_null() {
                *field = Map::new().into();
            }
            field
        })
    }

    fn put(&mut self, key: &str, value: impl Into<Value>) {
        match (value.into(), self) {
            (Value::Null, Value::Object(fields)) => drop(fields.shift_remove(key)),
            (Value::Null, _) => {}
            (value, parent) => drop(fields(parent).insert(key.to_owned(), value)),
        }
    }

    fn set(&mut self, path: &str, value: impl Into<Value>) {
        match value.into() {
            Value::Null => self.unset(path),
            value => *self.make(path) = value,
        }
    }

    fn fill(&mut self, pattern: &str, value: impl Into<Value> + Clone) {
        fill_if(self, pattern, value, Value::is_null);
    }

    fn fill_zero(&mut self, pattern: &str, value: impl Into<Value> + Clone) {
        fill_if(self, pattern, value, |old| {
            old.is_null() || old == 0 || old == ""
        });
    }

    fn unset(&mut self, pattern: &str) {
        fill_if(self, pattern, Value::Null, |_| true);
    }

    fn push(&mut self, path: &str, item: impl Into<Value>) {
        match self.make(path) {
            Value::Array(items) => items.push(item.into()),
            other => *other = vec![item.into()].into(),
        }
    }
}

/// The text on each side of the first `separator`. Faster than `split_once` on short text.
fn cut(text: &str, separator: u8) -> (&str, &str) {
    match text.bytes().position(|byte| byte == separator) {
        Some(index) => (&text[..index], &text[index + 1..]),
        None => (text, ""),
    }
}

fn parts(mut rest: &str, separator: u8) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let part;
        (part, rest) = cut(Some(rest).filter(|it| !it.is_empty())?, separator);
        Some(part)
    })
}

fn steps(path: &str) -> impl Iterator<Item = &str> {
    parts(path, b'.')
}

fn alternatives(step: &str) -> impl Iterator<Item = &str> {
    parts(step, b'|')
}

fn fields(value: &mut Value) -> &mut Map<String, Value> {
    if !value.is_object() {
        *value = Map::new().into();
    }
    value.as_object_mut().expect("it was just made an object")
}

fn walk(value: &mut Value, pattern: &str, visit: &mut dyn FnMut(&mut Value)) {
    let (step, rest) = cut(pattern, b'.');
    match value {
        Value::Null => {}
        _ if step.is_empty() => visit(value),
        Value::Array(items) if step == "*" => {
            items.iter_mut().for_each(|item| walk(item, rest, visit));
        }
        _ => {
            for key in alternatives(step) {
                if let Some(field) = value.get_mut(key) {
                    walk(field, rest, visit);
                }
            }
        }
    }
}

fn fill_if(
    root: &mut Value,
    pattern: &str,
    value: impl Into<Value> + Clone,
    is_unset: fn(&Value) -> bool,
) {
    let dot = pattern.bytes().rposition(|byte| byte == b'.');
    let (parents, keys) = dot.map_or(("", pattern), |dot| (&pattern[..dot], &pattern[dot + 1..]));
    root.each(parents, |parent| {
        for key in alternatives(keys) {
            if is_unset(&parent[key]) {
                parent.put(key, value.clone());
            }
        }
    });
}
