//! What a built server says of itself, so that `--server` needs no project.

use serde_json::json;

use super::{GENERATED, Inputs};

/// Beside the route table, which compiles it in.
pub const PATH: &str = "src/webhooks/description.json";

/// JSON with one line for each member, and for each item of a list.
pub(super) fn file(inputs: &Inputs) -> String {
    let mut description = json!({
        "comment": format!("{GENERATED} The server prints this for `kb-rs try --server`."),
        "version": inputs.settings.cli_version,
        "ownNames": inputs.blueprint.installed_names(inputs.settings, inputs.placement),
    });
    json_patch::merge(&mut description, &json!(inputs.blueprint));
    let members = description.as_object().into_iter().flatten();
    let lines = members.map(
        |(key, value)| match value.as_array().filter(|it| it.len() > 1) {
            Some(items) => {
                let items: Vec<_> = items.iter().map(|item| format!("  {item}")).collect();
                format!("\"{key}\": [\n{}\n]", items.join(",\n"))
            }
            None => format!("\"{key}\": {value}"),
        },
    );
    format!("{{{}}}\n", Vec::from_iter(lines).join(",\n"))
}
