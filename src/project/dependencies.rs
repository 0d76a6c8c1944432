//! Changing a project's `Cargo.toml`, keeping the rest of it as the user wrote it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Key, TableLike, Value};
use walkdir::WalkDir;

use crate::model::runtime::RuntimeSource;
use crate::plan::{MAX_FILE_SIZE, Plan};
use crate::text;

const MANIFEST: &str = "Cargo.toml";

fn parse(plan: &Plan) -> Result<DocumentMut> {
    plan.read(MANIFEST)?
        .context("the project has no Cargo.toml; restore it from version control")?
        .parse()
        .context("Cargo.toml is not valid TOML")
}

fn edit<T>(plan: &mut Plan, change: impl FnOnce(&mut dyn TableLike) -> Result<T>) -> Result<T> {
    let mut manifest = parse(plan)?;
    let result = change(
        manifest
            .entry("dependencies")
            .or_insert_with(toml_edit::table)
            .as_table_like_mut()
            .context("Cargo.toml's `dependencies` is not a table")?,
    )?;
    plan.write(MANIFEST, manifest.to_string())?;
    Ok(result)
}

fn features<'a>(dependencies: &'a mut dyn TableLike, name: &str) -> Result<&'a mut Array> {
    let entry = dependencies.get_mut(name).with_context(|| {
        format!("Cargo.toml has no dependency on {name}; add it back with `cargo add {name}`")
    })?;
    if let Some(version) = entry.as_str() {
        *entry = toml_edit::value(InlineTable::from_iter([("version", version)]));
    }
    let list = entry.as_table_like_mut().and_then(|table| {
        table
            .entry("features")
            .or_insert(toml_edit::value(Array::new()))
            .as_array_mut()
    });
    list.with_context(|| format!("the features of {name} in Cargo.toml are not a list"))
}

/// Turns a feature of the dependency `name` on or off.
pub fn switch_feature(plan: &mut Plan, name: &str, feature: &str, is_wanted: bool) -> Result<()> {
    // A merge may just have left a conflict there. Nothing builds until that is resolved, and the
    // next `generate` catches up.
    let Ok(manifest) = parse(plan) else {
        return Ok(());
    };
    let is_it = |listed: &Value| listed.as_str() == Some(feature);
    let listed =
        (manifest.get("dependencies")).and_then(|all| all.get(name)?.get("features")?.as_array());
    if listed.is_some_and(|list| list.iter().any(is_it)) == is_wanted {
        return Ok(());
    }
    edit(plan, |dependencies| {
        let list = features(dependencies, name)?;
        if is_wanted {
            list.push(feature);
        } else {
            list.retain(|listed| !is_it(listed));
        }
        list.fmt();
        let is_empty = list.is_empty();
        let entry = dependencies.get_mut(name).expect("it has features");
        if is_empty {
            entry
                .as_table_like_mut()
                .expect("it has features")
                .remove("features");
        }
        if let Some(table) = entry.as_inline_table_mut() {
            table.fmt();
        }
        Ok(())
    })
}

/// Makes each dependency on `name` come from `source`, and keeps its other keys.
pub fn set_source(plan: &mut Plan, name: &str, source: &[(String, String)]) -> Result<()> {
    let mut manifest = parse(plan)?;
    for section in ["dependencies", "dev-dependencies"] {
        let entry =
            (manifest.get_mut(section)).and_then(|all| all.as_table_like_mut()?.get_mut(name));
        let Some(entry) = entry else { continue };
        if !entry.is_table_like() {
            *entry = toml_edit::value(InlineTable::new());
        }
        let table = entry.as_table_like_mut().expect("it was made one");
        for key in RuntimeSource::KEYS {
            table.remove(key);
        }
        for (key, value) in source {
            table.insert(key, toml_edit::value(value));
        }
        if let Some(table) = entry.as_inline_table_mut() {
            // The source comes first, as people write it.
            let rank = |key: &Key| !RuntimeSource::KEYS.contains(&key.get());
            table.sort_values_by(|left, _, right, _| rank(left).cmp(&rank(right)));
            table.fmt();
        }
    }
    plan.write(MANIFEST, manifest.to_string())
}

/// Adds what `#[derive(CustomResource)]` needs.
pub fn enable_custom_resources(plan: &mut Plan) -> Result<()> {
    edit(plan, |dependencies| {
        for (name, feature) in [("kube", "derive"), ("k8s-openapi", "schemars")] {
            let list = features(dependencies, name)?;
            if !list.iter().any(|listed| listed.as_str() == Some(feature)) {
                list.push(feature);
            }
        }
        dependencies
            .entry("schemars")
            .or_insert(toml_edit::value("1"));
        Ok(())
    })
}

fn read_manifest(folder: &Path) -> Option<DocumentMut> {
    text::read(&folder.join(MANIFEST), MAX_FILE_SIZE)
        .ok()?
        .parse()
        .ok()
}

/// The nearest Cargo workspace that `folder` is in, or is the root of.
fn enclosing_workspace(folder: &Path) -> Option<(&Path, DocumentMut)> {
    folder
        .ancestors()
        .filter_map(|folder| Some((folder, read_manifest(folder)?)))
        .find(|(_, manifest)| manifest.contains_key("workspace"))
}

/// The manifest of a workspace whose `members` take in the project at `root`, and the project's
/// folder within it. The project is a workspace of its own, which cargo refuses as a member.
pub fn workspace_claiming(root: &Path) -> Option<(PathBuf, &Path)> {
    let (outer, manifest) = enclosing_workspace(root.parent()?)?;
    let folder = root.strip_prefix(outer).ok()?;
    let members = manifest["workspace"].get("members")?.as_array()?;
    (members.iter())
        .filter_map(|member| member.as_str()?.strip_suffix('*'))
        .any(|parent| folder.parent() == Some(Path::new(parent)))
        .then(|| (outer.join(MANIFEST), folder))
}

/// Makes the project depend on the library that Rust calls `name`, looking for it beside the project.
///
/// Gives the folder that holds all of the library's source, if the dependency is by path.
pub fn add_neighbour(plan: &mut Plan, name: &str) -> Result<Option<PathBuf>> {
    let root = plan.root().to_owned();
    edit(plan, |dependencies| {
        let declared = dependencies
            .iter()
            .find(|(key, _)| key.replace('-', "_") == name)
            .map(|(_, entry)| {
                entry
                    .get("path")
                    .and_then(Item::as_str)
                    .map(|path| root.join(path))
            });
        let folder = match declared {
            Some(None) => return Ok(None),
            Some(Some(folder)) => dunce::canonicalize(&folder)
                .with_context(|| format!("cannot find {}", folder.display()))?,
            None => {
                let (package, folder) = find_package(&root, name)?;
                let relative = pathdiff::diff_paths(&folder, &root)
                    .context("the library is on another drive")?;
                dependencies.insert(
                    &package,
                    toml_edit::value(InlineTable::from_iter([(
                        "path",
                        relative.to_string_lossy().replace('\\', "/"),
                    )])),
                );
                folder
            }
        };
        let workspace = enclosing_workspace(&folder);
        // k8s-openapi refuses to build with two Kubernetes versions chosen.
        let manifests = read_manifest(&folder)
            .map(|manifest| manifest.as_item().clone())
            .into_iter()
            .chain(
                workspace
                    .iter()
                    .map(|(_, manifest)| manifest["workspace"].clone()),
            );
        let theirs = manifests
            .filter_map(|manifest| {
                manifest
                    .get("dependencies")?
                    .get("k8s-openapi")?
                    .get("features")?
                    .as_array()
                    .cloned()
            })
            .flatten()
            .find(is_version_feature);
        if let Some(theirs) = theirs {
            let ours = features(dependencies, "k8s-openapi")?;
            ours.retain(|feature| !is_version_feature(feature));
            ours.push(theirs);
            ours.fmt();
        }
        Ok(Some(
            workspace.map_or(folder.clone(), |(folder, _)| folder.to_owned()),
        ))
    })
}

fn is_version_feature(feature: &Value) -> bool {
    feature
        .as_str()
        .is_some_and(|name| name.starts_with("v1_") || matches!(name, "latest" | "earliest"))
}

/// Searches the enclosing workspace, or else the project's siblings.
fn find_package(root: &Path, name: &str) -> Result<(String, PathBuf)> {
    let parent = root.parent().unwrap_or(root);
    let (top, depth) =
        enclosing_workspace(parent).map_or((parent, 1), |(workspace, _)| (workspace, 3));
    let is_searched = |entry: &walkdir::DirEntry| {
        let folder = entry.file_name().to_string_lossy();
        entry.depth() == 0
            || (entry.file_type().is_dir()
                && entry.path() != root
                && folder != "target"
                && !folder.starts_with('.'))
    };
    let package_in = |entry: walkdir::DirEntry| {
        Some((
            read_manifest(entry.path())?
                .get("package")?
                .get("name")?
                .as_str()?
                .to_owned(),
            entry.into_path(),
        ))
    };
    let found: Vec<_> = WalkDir::new(top)
        .max_depth(depth)
        .into_iter()
        .filter_entry(is_searched)
        .flatten()
        .filter_map(package_in)
        .filter(|(package, _)| package.replace('-', "_") == name)
        .collect();
    match <[_; 1]>::try_from(found) {
        Ok([package]) => Ok(package),
        Err(found) => bail!(
            "{name} is not a dependency, and {} packages beside this project have that name; run \
             `cargo add --path FOLDER` or `cargo add {name}` first",
            found.len()
        ),
    }
}
