//! Seeded changes to a manifest, of the sorts that decoding and defaults react to.

use fastrand::Rng;
use serde_json::{Value, json};

const QUANTITY_LISTS: [&str; 6] = ["limits", "requests", "capacity", "hard", "max", "podFixed"];
/// A cluster leaves these alone when they are empty. `try` cannot tell that from absent, and fills them.
const DEFAULTED_IF_ABSENT: [&str; 2] = ["allocatable", "policies"];
const SUFFIXES: [&str; 12] = [
    "", "", "n", "u", "m", "k", "M", "Ki", "Mi", "Gi", "e3", "E-2",
];

/// `object` with about `changes` of its fields dropped, zeroed or nulled, and quantities respelt.
pub fn vary(object: &Value, changes: usize, random: &mut Rng) -> Value {
    let mut varied = object.clone();
    let odds = (size(object) / changes).max(3);
    let fields = varied.as_object_mut().unwrap();
    for (name, value) in fields {
        if !["apiVersion", "kind", "metadata"].contains(&name.as_str()) {
            change_within(value, QUANTITY_LISTS.contains(&name.as_str()), odds, random);
        }
    }
    varied
}

/// How many values `value` holds, with itself.
pub fn size(value: &Value) -> usize {
    1 + match value {
        Value::Object(fields) => fields.values().map(size).sum(),
        Value::Array(items) => items.iter().map(size).sum(),
        _ => 0,
    }
}

fn change_within(value: &mut Value, holds_quantities: bool, odds: usize, random: &mut Rng) {
    match value {
        Value::Array(items) => {
            for item in items {
                change_within(item, false, odds, random);
            }
        }
        Value::Object(fields) => fields.retain(|name, value| {
            if holds_quantities && random.bool() {
                *value = quantity(random);
            }
            // The more a field holds, the less often it goes.
            match random.usize(..3 * odds * (1 + size(value) / 20)) {
                0 => return false,
                1 => *value = Value::Null,
                2 => *value = zero(value),
                _ => change_within(value, QUANTITY_LISTS.contains(&name.as_str()), odds, random),
            }
            !(DEFAULTED_IF_ABSENT.contains(&name.as_str()) && size(value) == 1)
        }),
        _ => {}
    }
}

fn zero(value: &Value) -> Value {
    match value {
        Value::Null | Value::Bool(_) => json!(false),
        Value::Number(_) => json!(0),
        Value::String(_) => json!(""),
        Value::Array(_) => json!([]),
        Value::Object(_) => json!({}),
    }
}

fn quantity(random: &mut Rng) -> Value {
    let number = random.choice([
        "0", "1", "01", "+2", "0.5", ".25", "1.500", "1.0001", "1000", "1024",
    ]);
    match (number.unwrap(), random.choice(SUFFIXES).unwrap()) {
        (number, "") => number.parse().unwrap_or_else(|_| number.into()),
        (number, suffix) => format!("{number}{suffix}").into(),
    }
}
