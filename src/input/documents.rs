//! From the bytes of one manifest to its objects, as yet unchecked.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::Value;

use super::text;
use crate::text::read_from;
use crate::yaml::{self, Document};

/// The documents of a YAML or JSON file of up to `limit` bytes, each `List` replaced by its items.
pub fn read_file(path: &Path, limit: usize) -> Result<Vec<Value>> {
    let name = path.display().to_string();
    ensure!(
        !name.contains("://"),
        "{name} is a URL, and kb-rs uses no network; download it first"
    );
    let file =
        File::open(path).map_err(|error| anyhow!("cannot read {name}: {error}; check the path"))?;
    read(file, &name, limit)
}

pub(super) fn read(source: impl Read, name: &str, limit: usize) -> Result<Vec<Value>> {
    // PowerShell's `>` writes UTF-16, which kubectl reads too.
    let decoded = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(source);
    let text = read_from(decoded, name, limit)?;
    let documents = parse(&text).map_err(|error| explain(name, &text, &error.to_string()))?;
    let mut values = Vec::new();
    for Document(document) in documents {
        flatten(document, &mut values);
    }
    Ok(values)
}

fn parse(text: &str) -> Result<Vec<Document>> {
    let Some(inside) = text.trim_start().strip_prefix('{') else {
        return yaml::parse_as_kubectl(text);
    };
    // YAML may start with a brace too, but cannot hold one JSON value after another.
    let values = serde_json::Deserializer::from_str(text).into_iter();
    values.collect::<Result<_, _>>().or_else(|as_json| {
        yaml::parse_as_kubectl(text).map_err(|as_yaml| {
            if inside.trim_start().starts_with('"') {
                as_json.into()
            } else {
                as_yaml
            }
        })
    })
}

fn explain(name: &str, text: &str, error: &str) -> anyhow::Error {
    // The parsers name their limits in their own terms.
    if error.contains("recursion limit") || error.contains("too complex") {
        return anyhow!(
            "{name} nests deeper than {} levels, or its aliases expand to more than a million \
             nodes; simplify it",
            yaml::MAX_DEPTH
        );
    }
    let fix = if text.contains("{{") {
        "if it is a template, render it first"
    } else {
        "correct it there"
    };
    anyhow!("cannot parse {name}: {error}; {fix}")
}

fn flatten(mut value: Value, objects: &mut Vec<Value>) {
    let item_kind = text(&value["kind"]).strip_suffix("List").map(str::to_owned);
    let is_list = |kind: &String| kind.is_empty() || value.get("items").is_some();
    let Some(item_kind) = item_kind.filter(is_list) else {
        objects.extend(Some(value).filter(|value| !value.is_null()));
        return;
    };
    let items = match value["items"].take() {
        Value::Array(items) => items,
        other => vec![other],
    };
    for mut item in items {
        // The API server leaves the type off the items of a `PodList`.
        if item.is_object() && item["kind"].is_null() {
            item["apiVersion"] = value["apiVersion"].clone();
            item["kind"] = item_kind.as_str().into();
        }
        flatten(item, objects);
    }
}
