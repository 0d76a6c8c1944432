//! Kustomizations and charts, which are tried as their own tools render them.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use serde_json::Value;

use super::object::Origin;
use super::template::Template;
use super::{MAX_SIZE, Object, documents, has_manifest_extension, read_file, text};
use crate::model::catalogue::RELEASES;

/// The file that makes a folder a chart.
pub(super) const CHART: &str = "Chart.yaml";
const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// A folder's path as an argument, which must not be empty or read as a flag.
fn argument(folder: &Path) -> PathBuf {
    Path::new(".").join(folder)
}

/// The outer error is that the tool cannot be run, and the inner that it cannot render `file`.
fn render(command: &mut Command, file: &Path) -> Result<Result<Vec<Object>>> {
    let (name, tool) = (file.display().to_string(), command.get_program().to_owned());
    let output = command.stdin(Stdio::null()).output().with_context(|| {
        format!("cannot run {}, which {name} needs; install it, or leave that folder out with --exclude", tool.display())
    })?;
    if !output.status.success() {
        return Ok(Err(anyhow!(
            "cannot render {name}: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        )));
    }
    Ok(documents::read_rendered(&output.stdout, &name))
}

/// The objects of the chart in `folder`, with its default values.
pub(super) fn chart(folder: &Path, namespace: Option<&str>) -> Result<Result<Vec<Object>>> {
    let file = folder.join(CHART);
    let fields = read_file(&file, MAX_SIZE)
        .unwrap_or_default()
        .pop()
        .unwrap_or_default();
    if fields["type"] == "library" {
        return Ok(Ok(Vec::new()));
    }
    let mut helm = Command::new("helm");
    helm.args([
        "template",
        "--include-crds",
        "--namespace",
        namespace.unwrap_or("default"),
    ]);
    // With no cluster to ask, Helm assumes a version that many charts refuse.
    helm.args(["--kube-version", &format!("1.{}.0", RELEASES.end())])
        .arg(argument(folder));
    let mut rendered = render(&mut helm, &file)?;
    let mut templates = HashMap::new();
    for object in rendered.iter_mut().flatten() {
        // Helm's path starts with the chart's name, which need not be its folder's.
        if let Some(Origin::Template(path, _)) = object.origin.as_deref()
            && let Some((_, within)) = path.split_once('/')
        {
            let path = folder.join(within);
            let template = templates.entry(path.clone()).or_insert_with(|| {
                // The template of a packed subchart is no file.
                let text = crate::text::read(&path, MAX_SIZE).unwrap_or_default();
                Arc::new(Template::new(&text))
            });
            object.set_origin(Origin::Template(
                path.display().to_string(),
                template.clone(),
            ));
        }
    }
    Ok(rendered)
}

/// A kustomization's file.
pub(super) struct Kustomization {
    pub file: PathBuf,
    /// A component cannot be rendered alone.
    pub is_component: bool,
    fields: Value,
}

impl Kustomization {
    /// The one in `folder`, if there is one. What is wrong with it is for kustomize to say.
    pub fn of(folder: &Path) -> Option<Self> {
        let file = KUSTOMIZATIONS
            .map(|name| folder.join(name))
            .into_iter()
            .find(|it| it.is_file())?;
        let fields = read_file(&file, MAX_SIZE)
            .unwrap_or_default()
            .pop()
            .unwrap_or_default();
        // Flux has a kind of the same name, which is an ordinary manifest.
        (!text(&fields["apiVersion"]).contains("fluxcd")).then(|| Self {
            is_component: fields["kind"] == "Component",
            file,
            fields,
        })
    }

    fn folder(&self) -> PathBuf {
        argument(self.file.parent().unwrap_or(Path::new("")))
    }

    /// The real path of each file that it uses, also through other kustomizations, and of theirs.
    pub fn parts(&self) -> BTreeSet<PathBuf> {
        self.parts_under(&|_| true)
    }

    fn parts_under(&self, is_wanted: &Keys) -> BTreeSet<PathBuf> {
        let mut parts = BTreeSet::new();
        add_parts(&self.fields, &self.folder(), is_wanted, &mut parts);
        // In a cycle it would be a part of itself, and so never be rendered.
        fs::canonicalize(&self.file)
            .iter()
            .for_each(|own| _ = parts.remove(own));
        parts
    }

    /// Its objects, each tied to the one that it was made from, where that can be told.
    pub fn render(&self) -> Result<Result<Vec<Object>>> {
        let (tool, verb) = match which::which("kustomize") {
            Ok(_) => ("kustomize", "build"),
            Err(_) => ("kubectl", "kustomize"),
        };
        let mut rendered = render(Command::new(tool).arg(verb).arg(self.folder()), &self.file)?;
        let here = fs::canonicalize(".")?;
        let files = self
            .parts_under(&|key| !key.starts_with("patches"))
            .into_iter()
            .filter(|file| has_manifest_extension(file));
        let relative = files.map(|file| pathdiff::diff_paths(&file, &here).unwrap_or(file));
        let written: Vec<_> = relative
            .flat_map(|file| documents::read_unchecked(&file, MAX_SIZE))
            .flatten()
            .collect();
        for object in rendered.iter_mut().flatten() {
            // An overlay may have added to the name.
            let sources = written
                .iter()
                .filter(|it| it.kind() == object.kind() && object.name().contains(it.name()));
            if let Some(source) = sources.max_by_key(|it| (it.name().len(), it.size())) {
                object.set_origin(Origin::Resource(source.clone()));
            }
        }
        Ok(rendered)
    }
}

/// Chooses among a kustomization's keys.
type Keys = dyn Fn(&str) -> bool;

/// Many fields can name a file, so any text that is the path of one is taken to.
fn add_parts(value: &Value, folder: &Path, is_wanted: &Keys, parts: &mut BTreeSet<PathBuf>) {
    match value {
        Value::Array(items) => items
            .iter()
            .for_each(|item| add_parts(item, folder, is_wanted, parts)),
        Value::Object(fields) => {
            // A prefix or a namespace may happen to be the name of a folder too.
            let fields = fields
                .iter()
                .filter(|(key, value)| is_wanted(key) && (!value.is_string() || *key == "path"));
            fields.for_each(|(_, value)| add_parts(value, folder, is_wanted, parts));
        }
        Value::String(text) => {
            let path = folder.join(text.rsplit('=').next().unwrap_or_default());
            let inner = Kustomization::of(&path);
            let file = fs::canonicalize(inner.as_ref().map_or(&path, |it| &it.file));
            if file.is_ok_and(|file| file.is_file() && parts.insert(file))
                && let Some(inner) = inner
            {
                add_parts(&inner.fields, &inner.folder(), is_wanted, parts);
            }
        }
        _ => {}
    }
}
