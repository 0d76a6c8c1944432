//! Reading manifests as `kubectl apply -f` does.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::Value;
use walkdir::WalkDir;

use super::object::{Object, text};
use crate::text::{MIB, read_from};
use crate::yaml;

/// The path that stands for standard input.
pub const STDIN: &str = "-";

const MAX_SIZE: usize = 256 * MIB;
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

/// How far into a folder to look.
#[derive(Clone, Copy)]
pub enum Depth {
    /// Its own files.
    Folder,
    /// Its subfolders too.
    Tree,
}

/// The objects in `paths`, in order, with each `List` replaced by its items.
pub fn read(paths: &[PathBuf], depth: Depth) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    for path in paths {
        if path == Path::new(STDIN) {
            objects.extend(read_objects(io::stdin(), "standard input")?);
            continue;
        }
        ensure!(
            !path.to_string_lossy().contains("://"),
            "{} is a URL, and kb-rs try uses no network; download it, or pipe it to `-f -`",
            path.display()
        );
        for path in files(path, depth)? {
            let name = path.display().to_string();
            let file = File::open(&path)
                .map_err(|error| anyhow!("cannot read {name}: {error}; check the path"))?;
            objects.extend(read_objects(file, &name)?);
        }
    }
    Ok(objects)
}

fn files(path: &Path, depth: Depth) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let walk = WalkDir::new(path).sort_by_file_name();
    let mut files = Vec::new();
    for entry in match depth {
        Depth::Folder => walk.max_depth(1),
        Depth::Tree => walk,
    } {
        let entry = entry.with_context(|| format!("cannot list {}", path.display()))?;
        let extension = entry.path().extension().unwrap_or_default();
        let is_manifest = EXTENSIONS
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known));
        if is_manifest && entry.path().is_file() {
            files.push(entry.into_path());
        }
    }
    ensure!(
        !files.is_empty(),
        "{} holds no .yaml, .yml or .json file; name a file, or add -R to look in subfolders",
        path.display()
    );
    Ok(files)
}

fn read_objects(source: impl Read, name: &str) -> Result<Vec<Object>> {
    // PowerShell's `>` writes UTF-16, which kubectl reads too.
    let decoded = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(source);
    let text = read_from(decoded, name, MAX_SIZE)?;
    let documents = parse(&text).map_err(|error| explain(name, &text, &error.to_string()))?;
    let mut values = Vec::new();
    for mut document in documents {
        make_whole(&mut document);
        flatten(document, &mut values);
    }
    let is_alone = values.len() == 1;
    let numbered = values.into_iter().zip(1..).map(|(value, number)| {
        let source = if is_alone {
            name.to_owned()
        } else {
            format!("{name}, object {number}")
        };
        Object::new(source, value)
    });
    numbered.collect()
}

fn parse(text: &str) -> Result<Vec<Value>> {
    if !text.trim_start().starts_with('{') {
        return yaml::parse_all(text);
    }
    // YAML may start with a brace too, but cannot hold one JSON value after another.
    let values = serde_json::Deserializer::from_str(text).into_iter();
    values.collect::<Result<_, _>>().or_else(|as_json| {
        let looks_like_json = text.trim_start()[1..].trim_start().starts_with('"');
        yaml::parse_all(text).map_err(|as_yaml| {
            if looks_like_json {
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

/// kubectl sends `2.0` and `1e3` as integers.
fn make_whole(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            let float = number.as_f64().unwrap_or(f64::NAN);
            if float.fract() == 0.0 && float.abs() < i64::MAX as f64 {
                *value = (float as i64).into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(make_whole),
        Value::Object(fields) => fields.values_mut().for_each(make_whole),
        _ => {}
    }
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
