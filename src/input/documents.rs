//! From the bytes of one manifest to its objects, as yet unchecked.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::json::{self, Slice};
use super::object::{Header, Object, Origin, Sheet};
use crate::console::Progress;
use crate::text::read_from;
use crate::yaml::{self, Fault, Transcript};

/// The documents of a YAML or JSON file of up to `limit` bytes, each `List` replaced by its items.
/// Some may be no Kubernetes objects.
pub fn read_unchecked(path: &Path, limit: usize) -> Result<Vec<Object>> {
    read(open(path)?, &path.display().to_string(), limit)
}

pub(super) fn open(path: &Path) -> Result<File> {
    let name = path.display().to_string();
    ensure!(
        !name.contains("://"),
        "{name} is a URL, and kb-rs uses no network; download it first"
    );
    File::open(path).map_err(|error| anyhow!("cannot read {name}: {error}; check the path"))
}

pub(super) fn read(source: impl Read, name: &str, limit: usize) -> Result<Vec<Object>> {
    read_sheet(source, name, limit, false)
}

/// What a tool has rendered from the file `name`.
pub(super) fn read_rendered(output: &[u8], name: &str) -> Result<Vec<Object>> {
    read_sheet(output, name, super::MAX_SIZE, true)
}

/// Each `# Source:` comment of Helm's, after its line.
fn templates(text: &str) -> Vec<(usize, String)> {
    let lines = (1..).zip(text.lines());
    (lines.filter_map(|(number, line)| {
        Some((number, line.strip_prefix("# Source: ")?.trim().into()))
    }))
    .collect()
}

fn read_sheet(
    source: impl Read,
    name: &str,
    limit: usize,
    is_rendered: bool,
) -> Result<Vec<Object>> {
    // PowerShell's `>` writes UTF-16, which kubectl reads too.
    let decoded = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(source);
    let text = read_from(decoded, name, limit)?;
    let transcript = transcribe(&text, name).map_err(|fault| explain(name, &text, fault))?;
    let templates = templates(&text);
    drop(text);

    let sheet = Arc::new(Sheet {
        name: name.to_owned(),
        transcript,
        is_rendered,
    });
    let json = &sheet.transcript.json;
    let mut found = Found {
        sheet: &sheet,
        headers: HashSet::new(),
        objects: Vec::new(),
    };
    for document in Slice::of(json, 0..json.len()).elements() {
        // What `helm template` prints first for a chart from a registry.
        if !matches!(document.fields(["Pulled", "kind"]), [Some(_), None]) {
            found.add(document, None);
        }
    }
    let mut objects = found.objects;
    if let [only] = &mut objects[..] {
        only.source = name.to_owned();
    }
    for object in objects.iter_mut().filter(|_| !templates.is_empty()) {
        let above = templates.partition_point(|(line, _)| *line < object.line(""));
        if let Some((_, path)) = templates[..above].last() {
            object.set_origin(Origin::Template(path.clone(), Arc::default()));
        }
    }
    Ok(objects)
}

impl Object {
    /// The objects that are written at `field` of this document. They keep their lines.
    pub fn objects_at(&self, field: &str) -> Result<Vec<Object>> {
        let mut found = Found {
            sheet: &self.sheet,
            headers: HashSet::new(),
            objects: Vec::new(),
        };
        if let Some(value) = self.part(field) {
            found.add(value, None);
        }
        for object in &mut found.objects {
            object.source = object.place("").to_string();
            object.check().with_context(|| object.source.clone())?;
        }
        Ok(found.objects)
    }
}

fn transcribe(text: &str, name: &str) -> Result<Transcript, Fault> {
    let mut progress = Progress::new(&format!("reading {name}"), text.len() as u64);
    let mut done = 0;
    let mut reached = |offset: usize| {
        progress.advance(offset.saturating_sub(done) as u64);
        done = done.max(offset);
    };
    let Some(inside) = text.trim_start().strip_prefix('{') else {
        return yaml::transcribe(text, &mut reached);
    };
    // YAML may start with a brace too, but cannot hold one JSON value after another.
    let is_meant_as_json = inside.trim_start().starts_with('"');
    json::transcribe(text, &mut reached).or_else(|as_json| {
        yaml::transcribe(text, &mut reached).map_err(|as_yaml| match as_yaml {
            Fault::Syntax(_) if is_meant_as_json => as_json,
            _ => as_yaml,
        })
    })
}

fn explain(name: &str, text: &str, fault: Fault) -> anyhow::Error {
    match fault {
        Fault::TooComplex => anyhow!("{name} {fault}; simplify it"),
        _ if text.contains("{{") => {
            anyhow!("cannot parse {name}: {fault}; if it is a template, render it first")
        }
        _ => anyhow!("cannot parse {name}: {fault}; correct it there"),
    }
}

/// The objects of a file so far.
struct Found<'a> {
    sheet: &'a Arc<Sheet>,
    headers: HashSet<Arc<Header>>,
    objects: Vec<Object>,
}

impl Found<'_> {
    /// Adds `value`, or its items. `listed_as` is the `apiVersion` and `kind` that its list implies.
    fn add(&mut self, value: Slice<'_>, listed_as: Option<[&str; 2]>) {
        let text =
            |field: Option<Slice<'_>>| field.map(Slice::text).unwrap_or_default().into_owned();
        let [api_version, kind, metadata, items] =
            value.fields(["apiVersion", "kind", "metadata", "items"]);
        // The API server leaves the type off the items of a `PodList`.
        let implied = listed_as.filter(|_| value.is_mapping() && kind.is_none());
        let [api_version, kind] = implied.map_or_else(
            || [api_version, kind].map(text),
            |names| names.map(str::to_owned),
        );
        let has_items = || items.is_some() || value.members().any(|(key, _)| key.text() == "items");
        if let Some(item_kind) = kind.strip_suffix("List")
            && (item_kind.is_empty() || has_items())
        {
            let listed_as = Some([&*api_version, item_kind]);
            match items {
                Some(items) if items.is_list() => {
                    items.elements().for_each(|item| self.add(item, listed_as))
                }
                Some(item) => self.add(item, listed_as),
                None => {}
            }
        } else if !value.is_null() {
            let fields = metadata.map(|it| it.fields(["name", "namespace", "uid"]));
            let [name, namespace, uid] = fields.unwrap_or_default().map(text);
            let header = self.shared(Header {
                api_version,
                kind,
                namespace,
                has_uid: !uid.is_empty(),
                is_typed_by_list: implied.is_some(),
            });
            self.objects.push(Object {
                source: format!("{}, object {}", self.sheet.name, self.objects.len() + 1),
                sheet: self.sheet.clone(),
                range: value.range(),
                header,
                origin: None,
                name: name.into(),
            });
        }
    }

    fn shared(&mut self, header: Header) -> Arc<Header> {
        self.headers.get(&header).cloned().unwrap_or_else(|| {
            let header = Arc::new(header);
            self.headers.insert(header.clone());
            header
        })
    }
}
