//! An object from a manifest, kept as text so that a large dump needs little memory.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::STDIN_NAME;
use super::json::Slice;
use super::template::Template;
use crate::model::selector::Labels;
use crate::yaml::Transcript;

/// A file that has been read, which its objects share.
pub(super) struct Sheet {
    pub name: String,
    pub transcript: Transcript,
    /// Whether it is what kustomize or Helm made of the file `name`, whose lines are others.
    pub is_rendered: bool,
}

/// What a rendered object was made from.
pub(super) enum Origin {
    /// The path of a chart's template, and its outline if that file is at hand.
    Template(String, Arc<Template>),
    /// An object that a kustomization lists.
    Resource(Object),
}

/// One step from a value to a part of it.
pub(super) enum Step {
    Key(String),
    Item {
        index: usize,
        /// The item's own `name`.
        name: Option<String>,
        /// How many items the list has.
        count: usize,
    },
}

/// What many objects of a file have in common.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Header {
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub has_uid: bool,
    /// Whether the `apiVersion` and `kind` come from the list that holds the object.
    pub is_typed_by_list: bool,
}

/// A mapping with an `apiVersion` and a `kind`. Its other fields are not checked.
#[derive(Clone)]
pub struct Object {
    /// Where it was read, such as `app.yaml, object 2`.
    pub source: String,
    pub(super) sheet: Arc<Sheet>,
    pub(super) range: Range<usize>,
    pub(super) header: Arc<Header>,
    pub(super) name: Box<str>,
    pub(super) origin: Option<Arc<Origin>>,
}

/// A line of a manifest. It shows as `file:line`.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Place {
    /// The path as the user gave it, or `standard input`.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {} ({})", self.kind(), self.name, self.source)
    }
}

/// The text at `value`, or none.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The labels of `object`. As in Kubernetes, a null value is an empty one.
pub fn labels(object: &Value) -> Labels {
    let entries = object["metadata"]["labels"].as_object().into_iter();
    entries
        .flatten()
        .map(|(key, value)| (key.clone(), text(value).to_owned()))
        .collect()
}

impl Object {
    fn slice(&self) -> Slice<'_> {
        Slice::of(&self.sheet.transcript.json, self.range.clone())
    }

    /// The object, parsed anew on each call.
    pub fn json(&self) -> Value {
        let mut json: Value =
            serde_json::from_slice(self.slice().json).expect("a transcript is valid JSON");
        if self.header.is_typed_by_list {
            json["apiVersion"] = self.api_version().into();
            json["kind"] = self.kind().into();
        }
        json
    }

    /// The length of its compact JSON, in bytes.
    pub fn size(&self) -> usize {
        self.range.len()
    }

    /// The `apiVersion`.
    pub fn api_version(&self) -> &str {
        &self.header.api_version
    }

    /// The group, which is empty for core, and the version.
    pub fn group_version(&self) -> (&str, &str) {
        let api_version = self.api_version();
        api_version.split_once('/').unwrap_or(("", api_version))
    }

    /// The kind.
    pub fn kind(&self) -> &str {
        &self.header.kind
    }

    /// The name. It is empty if it is missing or not a string.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The namespace. It is empty if it is missing or not a string.
    pub fn namespace(&self) -> &str {
        &self.header.namespace
    }

    /// Whether it has a `uid`, as an object that was read from a cluster does.
    pub fn has_uid(&self) -> bool {
        self.header.has_uid
    }

    /// Whether this is of `kind` in `group`.
    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.group_version().0 == group && self.kind() == kind
    }

    /// Whether this is a request to replay, rather than something to store.
    pub fn is_review(&self) -> bool {
        self.is("admission.k8s.io", "AdmissionReview")
    }

    /// The line of `field`, such as `spec.containers[0].name` or `metadata.labels[a.b/c]`, or of
    /// its deepest ancestor that the manifest has. What an alias brings is on the alias's line.
    pub fn place(&self, field: &str) -> Place {
        let has_no_file = self.sheet.is_rendered || self.sheet.name == STDIN_NAME;
        let (file, line) = match self.origin.as_deref() {
            Some(Origin::Resource(source)) => (&source.sheet.name, source.line_like(self, field)),
            Some(Origin::Template(path, template)) if has_no_file => {
                (path, template.line(self, field))
            }
            _ if self.sheet.is_rendered => (&self.sheet.name, 1),
            _ => (&self.sheet.name, self.line(field)),
        };
        Place {
            file: file.clone(),
            line,
        }
    }

    /// The value at `field`, which is written as for [`Self::place`].
    pub fn get(&self, field: &str) -> Option<Value> {
        serde_json::from_slice(self.part(field)?.json).ok()
    }

    pub(super) fn part(&self, field: &str) -> Option<Slice<'_>> {
        let (mut value, mut rest) = (self.slice(), field);
        while !rest.is_empty() {
            (_, value, rest) = step(value, rest)?;
        }
        Some(value)
    }

    /// Whether this was rendered apart from `other`, as by another overlay, and so for another cluster.
    pub fn is_alternative_to(&self, other: &Self) -> bool {
        self.sheet.is_rendered && !Arc::ptr_eq(&self.sheet, &other.sheet)
    }

    /// The kustomization that rendered it, if its places are in another file.
    pub fn overlay(&self) -> Option<&str> {
        matches!(self.origin.as_deref(), Some(Origin::Resource(_))).then_some(&self.sheet.name)
    }

    pub(super) fn set_origin(&mut self, origin: Origin) {
        if let Origin::Template(path, _) = &origin {
            self.source.clone_from(path);
        }
        self.origin = Some(Arc::new(origin));
    }

    pub(super) fn has_metadata(&self) -> bool {
        matches!(self.slice().fields(["metadata"]), [Some(_)])
    }

    pub(super) fn line(&self, field: &str) -> usize {
        let (mut value, mut rest) = (self.slice(), field);
        let mut offset = value.offset;
        while let Some((start, child, after)) = step(value, rest) {
            (offset, value, rest) = (start.offset, child, after);
        }
        self.line_at(offset)
    }

    /// The way to `field`, as far as this object has it.
    pub(super) fn steps(&self, field: &str) -> Vec<Step> {
        let (mut value, mut rest, mut steps) = (self.slice(), field, Vec::new());
        while let Some((start, child, after)) = step(value, rest) {
            steps.push(if value.is_list() {
                Step::Item {
                    index: value
                        .elements()
                        .take_while(|it| it.offset < child.offset)
                        .count(),
                    name: name_of(child),
                    count: value.elements().count(),
                }
            } else {
                Step::Key(start.text().into_owned())
            });
            (value, rest) = (child, after);
        }
        steps
    }

    /// The line of what is at `field` in `rendered`, where a patch may have moved a list's items.
    fn line_like(&self, rendered: &Self, field: &str) -> usize {
        let mut value = self.slice();
        let mut offset = value.offset;
        for step in rendered.steps(field) {
            let mut items = value.elements().map(|it| (it, it));
            let found = match step {
                Step::Key(key) => value.members().find(|(own, _)| own.text() == key),
                Step::Item { index, name, count } => {
                    let is_named = |(it, _): &(Slice<'_>, Slice<'_>)| name_of(*it) == name;
                    let namesakes = value.elements().filter(|it| name_of(*it) == name).count();
                    if name.is_some() && namesakes == 1 {
                        items.find(is_named)
                    } else {
                        let is_unmoved = value.elements().count() == count;
                        items.nth(index).filter(|it| is_unmoved && is_named(it))
                    }
                }
            };
            let Some((start, child)) = found else { break };
            (offset, value) = (start.offset, child);
        }
        self.line_at(offset)
    }

    fn line_at(&self, offset: usize) -> usize {
        let lines = &self.sheet.transcript.lines;
        let next = lines.partition_point(|mark| mark.0 as usize <= offset);
        lines[next - 1].1 as usize
    }

    /// Refuses what is no Kubernetes object at all.
    pub(super) fn check(&self) -> Result<()> {
        ensure!(
            self.slice().is_mapping(),
            "this is not a Kubernetes object; give a mapping with apiVersion, kind and metadata"
        );
        ensure!(
            !self.api_version().starts_with("kustomize.config.k8s.io/"),
            "this is a kustomization; try what it renders, with `-k FOLDER`"
        );
        for (field, value) in [("apiVersion", self.api_version()), ("kind", self.kind())] {
            ensure!(
                !value.is_empty(),
                "{field} is not set; add it, or leave out files that are not manifests"
            );
        }
        Ok(())
    }
}

fn name_of(item: Slice<'_>) -> Option<String> {
    let [name] = item.fields(["name"]);
    name.map(|it| it.text().into_owned())
}

/// Follows the first part of `path` into `parent`: its key or element, its value, and the rest of
/// the path. A key may hold dots, so the longest one that fits is taken.
fn step<'a, 'p>(parent: Slice<'a>, path: &'p str) -> Option<(Slice<'a>, Slice<'a>, &'p str)> {
    if parent.is_list() {
        let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
        let element = parent.elements().nth(index.parse().ok()?)?;
        return Some((element, element, rest));
    }
    let after = |key: Cow<'_, str>| {
        let dotted = path.strip_prefix('.').unwrap_or(path).strip_prefix(&*key);
        let bracketed = || {
            path.strip_prefix('[')?
                .strip_prefix(&*key)?
                .strip_prefix(']')
        };
        let ends_there = |rest: &&str| rest.is_empty() || rest.starts_with(['.', '[']);
        (dotted.filter(|rest| !key.is_empty() && ends_there(rest)))
            .or_else(|| bracketed().filter(ends_there))
    };
    let fitting =
        (parent.members()).filter_map(|(key, value)| Some((key, value, after(key.text())?)));
    fitting.max_by_key(|(.., rest)| path.len() - rest.len())
}
