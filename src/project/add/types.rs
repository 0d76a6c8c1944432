//! The types that a handler takes, where they are not the project's own.

use anyhow::{Context, Result, ensure};

use crate::model::blueprint::{Blueprint, CustomKind};
use crate::model::rust::TypePath;
use crate::model::settings::Settings;
use crate::plan::{Merged, Plan};
use crate::project::{crds, dependencies, stubs, upgrade};
use crate::scaffold::imported::Imported;
use crate::{console, scaffold};

/// Plans a copy of an imported CRD, unless the CRD is the project's own.
pub fn imported_crd(plan: &mut Plan, before: &Blueprint, imported: &Imported) -> Result<()> {
    let name = imported.resource.crd_name();
    if before.own_crds().contains(&name) {
        return Ok(());
    }
    plan.write(&format!("{}/{name}.yaml", crds::IMPORTED), imported.copy()?)
}

/// Plans the types of an imported CRD, unless the project has some that it made or edited itself.
pub fn imported_types(plan: &mut Plan, before: &Blueprint, imported: &Imported) -> Result<()> {
    let path = scaffold::api::types_path(&imported.resource);
    let is_it = |kind: &CustomKind| {
        kind.resource.crd_name() == imported.resource.crd_name()
            && kind.resource.version == imported.resource.version
    };
    let is_declared = before.kinds.iter().any(is_it);
    match plan.read(&path)? {
        None if is_declared => {}
        Some(_) if !stubs::is_untouched(plan, &path)? => {
            ensure!(
                is_declared,
                "the CRD's types would overwrite {path}; rename that file"
            );
            console::warning(format!(
                "{path} was edited, so it does not follow the CRD; delete it and run this again \
                 to regenerate it"
            ));
        }
        _ => stubs::add(plan, &path, &imported.types()?)?,
    }
    Ok(())
}

/// Makes the crate of `rust_type` a dependency, and widens the image's build context to hold it.
pub fn library_of(
    plan: &mut Plan,
    settings: &mut Settings,
    rust_type: &TypePath,
) -> Result<Merged> {
    let source = match rust_type.root() {
        "crate" => None,
        name => dependencies::add_neighbour(plan, name)?,
    };
    let Some(source) = source else {
        return Ok(Merged::default());
    };
    let context = plan
        .root()
        .ancestors()
        .find(|folder| source.starts_with(folder))
        .context("the library is on another drive")?;
    let path = plan
        .root()
        .strip_prefix(context)?
        .to_string_lossy()
        .replace('\\', "/");
    if path.len()
        > settings
            .image_context_path
            .as_ref()
            .map_or(0, |current| current.len())
    {
        settings.image_context_path = Some(path.parse()?);
    }
    upgrade::merge_scaffold(plan, settings)
}
