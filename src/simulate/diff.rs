//! A mutator's change as lines of YAML: what differs, under the keys that lead to it.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::input::text;
use crate::yaml;

/// kubectl keeps a copy of the whole object here, a Secret's values included.
const LAST_APPLIED: &str =
    "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration";
const HIDDEN: &str = "(hidden)";
const HIDDEN_NEW: &str = "(hidden, changed)";

/// One line of a diff.
pub struct Line {
    /// Which side it is on.
    pub side: Side,
    /// Its YAML, indented.
    pub text: String,
}

/// Where a line is found.
#[derive(Clone, Copy)]
pub enum Side {
    /// Before and after.
    Both,
    /// Only before.
    Removed,
    /// Only after.
    Added,
}

/// The lines that lead from `before` to `after`. A Secret's values are hidden.
pub fn between(before: &Value, after: &Value) -> Vec<Line> {
    let mut lines = Lines(Vec::new());
    if before["apiVersion"] == "v1" && before["kind"] == "Secret" {
        lines.fields(0, &masked(before, before), &masked(after, before));
    } else {
        lines.fields(0, before, after);
    }
    lines.0
}

/// `secret` with each value replaced by a word that says only whether `original` has it too.
fn masked(secret: &Value, original: &Value) -> Value {
    let mask = |value: &mut Value, old: Option<&Value>| {
        *value = if old.is_none_or(|old| old == value) {
            HIDDEN
        } else {
            HIDDEN_NEW
        }
        .into();
    };
    let mut secret = secret.clone();
    for field in ["data", "stringData"] {
        let values = secret.get_mut(field).and_then(Value::as_object_mut);
        for (key, value) in values.into_iter().flatten() {
            mask(value, original[field].get(key));
        }
    }
    if let Some(copy) = secret.pointer_mut(LAST_APPLIED) {
        mask(copy, original.pointer(LAST_APPLIED));
    }
    secret
}

struct Lines(Vec<Line>);

impl Lines {
    fn push(&mut self, side: Side, indent: usize, text: &str) {
        let text = format!("{:indent$}{text}", "");
        self.0.push(Line { side, text });
    }

    fn whole(&mut self, side: Side, indent: usize, value: &Value) {
        let yaml = yaml::write(value).unwrap_or_else(|_| value.to_string());
        yaml.lines().for_each(|line| self.push(side, indent, line));
    }

    fn fields(&mut self, indent: usize, before: &Value, after: &Value) {
        let sides = [before, after].into_iter().filter_map(Value::as_object);
        for key in sides.flat_map(Map::keys).collect::<BTreeSet<_>>() {
            match (before.get(key), after.get(key)) {
                (old, new) if old == new => {}
                (Some(old @ Value::Object(_)), Some(new @ Value::Object(_))) => {
                    self.push(Side::Both, indent, &format!("{key}:"));
                    self.fields(indent + 2, old, new);
                }
                (Some(Value::Array(old)), Some(Value::Array(new))) => {
                    self.push(Side::Both, indent, &format!("{key}:"));
                    self.items(indent, old, new);
                }
                (old, new) => {
                    for (side, value) in [(Side::Removed, old), (Side::Added, new)] {
                        if let Some(value) = value {
                            self.whole(side, indent, &json!({key: value}));
                        }
                    }
                }
            }
        }
    }

    /// Pairs items by name where they have one, so that an insertion does not shift the rest.
    fn items(&mut self, indent: usize, before: &[Value], after: &[Value]) {
        let identities = |items: &[Value]| -> String {
            let identity = |item: &Value| format!("{}\n", item.get("name").unwrap_or(item));
            items.iter().map(identity).collect()
        };
        let (old_identities, new_identities) = (identities(before), identities(after));
        let alignment = diffy::DiffOptions::new()
            .set_context_len(before.len())
            .create_patch(&old_identities, &new_identities);
        let (mut before, mut after) = (before.iter(), after.iter());
        for line in alignment.hunks().iter().flat_map(diffy::Hunk::lines) {
            match line {
                diffy::Line::Context(_) => self.item(indent, before.next(), after.next()),
                diffy::Line::Delete(_) => self.item(indent, before.next(), None),
                diffy::Line::Insert(_) => self.item(indent, None, after.next()),
            }
        }
        for (old, new) in before.zip(after) {
            self.item(indent, Some(old), Some(new));
        }
    }

    fn item(&mut self, indent: usize, before: Option<&Value>, after: Option<&Value>) {
        match (before, after) {
            (Some(old), Some(new)) if !text(&old["name"]).is_empty() => {
                self.whole(Side::Both, indent, &json!([{"name": old["name"]}]));
                self.fields(indent + 2, old, new);
            }
            (Some(old), Some(new)) if old == new && old.is_object() => {
                self.push(Side::Both, indent, "- ...")
            }
            (Some(old), Some(new)) if old == new => self.whole(Side::Both, indent, &json!([old])),
            _ => {
                before.inspect(|old| self.whole(Side::Removed, indent, &json!([old])));
                after.inspect(|new| self.whole(Side::Added, indent, &json!([new])));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(before: Value, after: Value) -> Vec<String> {
        let line = |Line { side, text }| match side {
            Side::Both => format!(" {text}"),
            Side::Removed => format!("-{text}"),
            Side::Added => format!("+{text}"),
        };
        between(&before, &after).into_iter().map(line).collect()
    }

    #[test]
    fn an_insertion_does_not_shift_its_neighbours() {
        let before = json!({"same": 1, "containers": [{"name": "app", "image": "a", "tty": true}]});
        let after = json!({
            "same": 1,
            "containers": [{"name": "proxy"}, {"name": "app", "image": "b", "tty": true}],
        });
        assert_eq!(
            shown(before, after),
            [
                " containers:",
                "+- name: proxy",
                " - name: app",
                "-  image: a",
                "+  image: b"
            ]
        );
    }

    #[test]
    fn items_without_names_are_compared_whole() {
        assert_eq!(
            shown(
                json!({"args": ["a", "b", {"c": 1}]}),
                json!({"args": ["b", {"c": 1}, "d"]})
            ),
            [" args:", "-- a", " - b", " - ...", "+- d"]
        );
    }

    #[test]
    fn a_secret_shows_which_keys_changed_and_no_value() {
        let secret = |data: Value| json!({"apiVersion": "v1", "kind": "Secret", "data": data});
        assert_eq!(
            shown(
                secret(json!({"kept": "a", "changed": "b", "gone": "c"})),
                secret(json!({"kept": "a", "changed": "d", "new": "e"}))
            ),
            [
                " data:",
                "-  changed: (hidden)",
                "+  changed: (hidden, changed)",
                "-  gone: (hidden)",
                "+  new: (hidden)"
            ]
        );
    }
}
