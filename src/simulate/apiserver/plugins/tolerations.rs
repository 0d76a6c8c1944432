//! The tolerations that plugins add to a Pod.

use serde_json::{Value, json};

use super::super::edit::Edit;

pub(super) const NOT_READY: &str = "node.kubernetes.io/not-ready";

/// DefaultTolerationSeconds: a Pod stays for five minutes on a node that has failed.
pub(super) fn add_defaults(spec: &mut Value) {
    for key in [NOT_READY, "node.kubernetes.io/unreachable"] {
        let is_tolerated = spec.list("tolerations").iter().any(|toleration| {
            [key, ""].contains(&toleration.text("key"))
                && matches!(toleration.text("effect"), "NoExecute" | "")
        });
        if !is_tolerated {
            let toleration = json!({
                "key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300,
            });
            spec.push("tolerations", toleration);
        }
    }
}

/// Both lists, without the tolerations that another one covers.
pub(super) fn merge(first: &[Value], second: &[Value]) -> Vec<Value> {
    let all: Vec<_> = first.iter().chain(second).collect();
    let mut merged = Vec::new();
    for (index, &toleration) in all.iter().enumerate() {
        let later = all[index + 1..]
            .iter()
            .copied()
            .filter(|other| *other != toleration);
        if !merged
            .iter()
            .chain(later)
            .any(|other| covers(other, toleration))
        {
            merged.push(toleration.clone());
        }
    }
    merged
}

fn covers(wide: &Value, narrow: &Value) -> bool {
    let same = |field: &str| wide[field] == narrow[field];
    let seconds = |toleration: &Value| toleration["tolerationSeconds"].as_i64().unwrap_or(i64::MAX);
    let any_value = wide["operator"] == "Exists";
    wide == narrow
        || (same("key") || !wide.has("key") && any_value)
            && (same("effect") || !wide.has("effect"))
            && (wide["effect"] != "NoExecute" || seconds(narrow) <= seconds(wide))
            && (any_value || narrow["operator"] == "Equal" && same("value"))
}
