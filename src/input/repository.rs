//! Finding the manifests of a repository, among its other files.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ignore::WalkBuilder;
use ignore::overrides::OverrideBuilder;

use super::rendered::{self, Kustomization};
use super::{Depth, MAX_SIZE, Object, Place, STDIN, STDIN_NAME, documents, has_manifest_extension};
use crate::model::catalogue::{BUILT_IN, is_built_in};
use crate::shared::yaml_document::line_in;

/// Where and how to look.
pub struct Search<'a> {
    /// How far into a folder.
    pub depth: Depth,
    /// Patterns as in `.gitignore`, for what to leave out of a folder.
    pub excluded: &'a [String],
    /// The namespace that charts are rendered for.
    pub namespace: Option<&'a str>,
}

/// What was found.
#[derive(Default)]
pub struct Gathered {
    /// In order.
    pub objects: Vec<Object>,
    /// What should hold objects and cannot be read, and why.
    pub broken: Vec<(Place, String)>,
    /// How many YAML and JSON files in folders are no manifests.
    pub skipped: usize,
    /// Those of them that look like manifests, but lie beside a kustomization that leaves them out.
    pub unlisted: Vec<PathBuf>,
}

impl Gathered {
    /// Adds a file, a folder or standard input. A file that is named here is never skipped.
    pub fn add(&mut self, path: &Path, search: &Search) -> Result<()> {
        if path.is_dir() {
            return self.add_folder(path, search);
        }
        let read = if path == Path::new(STDIN) {
            documents::read(std::io::stdin(), STDIN_NAME, MAX_SIZE)
        } else {
            let file = documents::open(path)?;
            documents::read(file, &path.display().to_string(), MAX_SIZE)
        };
        self.take(path, read);
        Ok(())
    }

    /// Adds what the kustomization in `folder` renders.
    pub fn add_kustomization(&mut self, folder: &Path) -> Result<()> {
        let kustomization = Kustomization::of(folder).with_context(|| {
            format!(
                "{} holds no kustomization.yaml; name a folder that does",
                folder.display()
            )
        })?;
        self.take(&kustomization.file, kustomization.render()?);
        Ok(())
    }

    fn take(&mut self, file: &Path, read: Result<Vec<Object>>) {
        let mut objects = read.unwrap_or_else(|error| {
            let message = format!("{error:#}");
            let (file, line) = (file.display().to_string(), line_in(&message) as usize);
            self.broken.push((Place { file, line }, message));
            Vec::new()
        });
        objects.retain(|object| {
            let fault = object.check().err();
            let broken =
                fault.map(|fault| (object.place(""), format!("{}: {fault}", object.source)));
            broken.map(|broken| self.broken.push(broken)).is_none()
        });
        if self.objects.is_empty() {
            // Spares a copy of a dump's long list.
            self.objects = objects;
        } else {
            self.objects.append(&mut objects);
        }
    }

    fn add_folder(&mut self, folder: &Path, search: &Search) -> Result<()> {
        let files = files_in(folder, search)?;
        ensure!(
            !files.is_empty(),
            "{} holds no .yaml, .yml or .json file; name a file, or add -R to look in subfolders",
            folder.display()
        );
        let folders: BTreeSet<_> = files.iter().filter_map(|file| file.parent()).collect();
        let charts: Vec<_> = (folders.iter().copied())
            .filter(|it| it.join(rendered::CHART).is_file())
            .collect();
        let kustomizations: Vec<_> = folders
            .iter()
            .filter_map(|it| Kustomization::of(it))
            .collect();
        // A base or a patch is tried only as part of the overlays that use it.
        let parts: HashSet<_> = kustomizations
            .iter()
            .flat_map(Kustomization::parts)
            .collect();

        for file in &files {
            let is_part = fs::canonicalize(file).is_ok_and(|real| parts.contains(&real));
            let chart = charts.iter().find(|chart| file.starts_with(chart));
            let beside = kustomizations
                .iter()
                .find(|it| it.file.parent() == file.parent());
            match (chart, beside) {
                (Some(chart), _) if *file == chart.join(rendered::CHART) => {
                    self.take(file, rendered::chart(chart, search.namespace)?)
                }
                (Some(_), _) => {}
                _ if is_part => {}
                (_, Some(it)) if it.file == *file && !it.is_component => {
                    self.take(file, it.render()?)
                }
                (_, Some(it)) => {
                    self.skipped += 1;
                    if it.file != *file && read_if_manifest(file).is_some() {
                        self.unlisted.push(file.clone());
                    }
                }
                (None, None) => match read_if_manifest(file) {
                    Some(read) => self.take(file, read),
                    None => self.skipped += 1,
                },
            }
        }
        Ok(())
    }
}

fn read_if_manifest(file: &Path) -> Option<Result<Vec<Object>>> {
    let read = documents::read_unchecked(file, MAX_SIZE);
    let is_manifest = match &read {
        Ok(objects) => objects.iter().any(is_meant_for_kubernetes),
        Err(_) => fs::read(file).map_or(true, |bytes| {
            // Without the zeros, UTF-16 shows these words too.
            let text = String::from_utf8_lossy(&bytes).replace('\0', "");
            text.contains("apiVersion") && text.contains("kind")
        }),
    };
    is_manifest.then_some(read)
}

/// Other tools' files have an `apiVersion` and a `kind` too, and a faulty manifest may lack one.
fn is_meant_for_kubernetes(object: &Object) -> bool {
    let group = object.group_version().0;
    let is_known = object.is_review() || BUILT_IN.iter().any(|it| *it.kind == *object.kind());
    let is_typed = !(object.api_version().is_empty() && object.kind().is_empty());
    is_known || (is_typed && object.has_metadata() && (group.contains('.') || is_built_in(group)))
}

/// The YAML and JSON files in `folder` that are not ignored or excluded, by name.
fn files_in(folder: &Path, search: &Search) -> Result<Vec<PathBuf>> {
    let mut overrides = OverrideBuilder::new(".");
    for pattern in search.excluded.iter().map(String::as_str).chain([".git"]) {
        let negated = format!("!{}", pattern.trim_start_matches("./"));
        (overrides.add(&negated)).with_context(|| format!("cannot use --exclude {pattern}"))?;
    }
    let mut walk = WalkBuilder::new(folder);
    // Only what the repository itself says, so that every machine finds the same files.
    walk.standard_filters(false)
        .git_ignore(true)
        .parents(true)
        .require_git(false);
    walk.overrides(overrides.build()?)
        .sort_by_file_name(Ord::cmp);
    walk.max_depth(matches!(search.depth, Depth::Folder).then_some(1));
    let mut files = Vec::new();
    for entry in walk.build() {
        let path = entry
            .with_context(|| format!("cannot list {}", folder.display()))?
            .into_path();
        if path.is_file() && (has_manifest_extension(&path) || path.ends_with("Kustomization")) {
            files.push(path.strip_prefix(".").map_or(path.clone(), Path::to_owned));
        }
    }
    Ok(files)
}
