//! Planning the files that follow from a project's source.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{Project, api_module, cargo, policy, runtime, settings_file, stubs};
use crate::markers::{self, Report, SourceFile};
use crate::model::blueprint::Blueprint;
use crate::model::settings::{Placement, Settings};
use crate::plan::Plan;
use crate::render::{self, GENERATED, Inputs};
use crate::shared::marker_record;
use crate::{cases, console, text, yaml};

fn sources(plan: &Plan) -> Result<Vec<SourceFile>> {
    let is_source =
        |path: &String| path.to_ascii_lowercase().ends_with(".rs") && !path.contains("/.");
    let read = |path: String| {
        Ok(SourceFile::new(
            &path,
            plan.read(&path)?.unwrap_or_default(),
        ))
    };
    plan.files_under("src")?
        .into_iter()
        .filter(is_source)
        .map(read)
        .collect()
}

/// Reads the markers as `plan` will leave them, without showing warnings.
pub fn read_blueprint(plan: &Plan, settings: &Settings) -> Result<Blueprint> {
    Ok(markers::read(&sources(plan)?, settings)?.0)
}

/// As [`read_blueprint`], for a command that may be about to remove the markers that have errors.
pub fn read_sound_part(plan: &Plan, settings: &Settings) -> Result<(Blueprint, Report)> {
    Ok(markers::read_sound_part(&sources(plan)?, settings))
}

/// Plans routes, manifests and the runtime's features from the markers, and shows their warnings.
/// Never runs cargo.
pub fn plan_from_markers(plan: &mut Plan, settings: &Settings) -> Result<Blueprint> {
    let sources = sources(plan)?;
    let (blueprint, warnings) = markers::read(&sources, settings)?;
    console::report(&warnings);

    let project_file = plan.read(settings_file::PATH)?.unwrap_or_default();
    let entries = [(settings_file::PATH, &*project_file)]
        .into_iter()
        .chain(sources.iter().map(|source| (source.path(), source.text())))
        .flat_map(|(path, text)| marker_record::recorded_lines(path, text))
        .map(|line| marker_record::entry(&line) + "\n");
    let record = format!("# {GENERATED}\n{}", String::from_iter(entries));
    plan.write(marker_record::RECORD_PATH, record)?;
    stubs::tidy(plan)?;
    if plan.files_under(cases::FOLDER)?.is_empty() {
        plan.remove(cases::SCHEMA_PATH)?;
    } else {
        plan.write(cases::SCHEMA_PATH, text::normalize(cases::SCHEMA))?;
    }

    // Until cargo is asked, the CRDs are what they were.
    let mut crds = Vec::new();
    for path in render::crds::own_paths(&blueprint) {
        crds.extend(
            plan.read(&path)?
                .and_then(|text| yaml::parse_all::<Value>(&text).ok()?.pop()),
        );
    }
    plan_rendered(plan, settings, &blueprint, &crds)?;
    api_module::plan(plan)?;
    runtime::plan_features(plan, settings)?;
    Ok(blueprint)
}

/// Rewrites whatever is stale among the routes and manifests, and says so.
pub fn refresh(project: &Project) -> Result<Blueprint> {
    let mut plan = project.plan();
    let blueprint = plan_from_markers(&mut plan, &project.settings)?;
    apply_and_tell(&plan)?;
    Ok(blueprint)
}

/// As [`refresh`], for the CRDs, given the project's `binary`.
pub fn refresh_crds(project: &Project, blueprint: &Blueprint, binary: &Path) -> Result<()> {
    let mut plan = project.plan();
    plan_crds(&mut plan, &project.settings, blueprint, |_| {
        Ok(binary.to_owned())
    })?;
    apply_and_tell(&plan)
}

/// Both [`refresh`] and [`refresh_crds`]. It builds the project only if that has CRDs of its own.
pub fn refresh_all(project: &Project) -> Result<Blueprint> {
    let blueprint = refresh(project)?;
    let mut plan = project.plan();
    plan_from_types(&mut plan, &project.settings, &blueprint)?;
    apply_and_tell(&plan)?;
    Ok(blueprint)
}

/// What `plan` changes, for a message. The runtime's copy counts as one.
pub fn changed_paths(plan: &Plan) -> String {
    let mut paths: Vec<_> = (plan.changes().keys())
        .map(|path| {
            if path.starts_with("kb-runtime/") {
                "kb-runtime/"
            } else {
                path
            }
        })
        .collect();
    paths.dedup();
    paths.join(", ")
}

fn apply_and_tell(plan: &Plan) -> Result<()> {
    if !plan.changes().is_empty() {
        plan.apply()?.keep();
        console::note(format!("regenerated {}", changed_paths(plan)));
    }
    Ok(())
}

/// Plans the CRDs, by building the project. Its routes on disk must be fresh.
pub fn plan_from_types(plan: &mut Plan, settings: &Settings, blueprint: &Blueprint) -> Result<()> {
    plan_crds(plan, settings, blueprint, cargo::build)
}

/// `binary` is asked for only if the project has CRDs of its own.
fn plan_crds(
    plan: &mut Plan,
    settings: &Settings,
    blueprint: &Blueprint,
    binary: impl FnOnce(&Path) -> Result<PathBuf>,
) -> Result<()> {
    if blueprint.own_crds().is_empty() {
        return Ok(());
    }
    let singles = cargo::print_crds(&binary(plan.root())?)?;
    let culprits = || Ok(markers::fields_without_schema(&sources(plan)?));
    let crds = render::crds::merge_versions(blueprint, singles, culprits)?;
    for name in render::crds::needing_conversion(blueprint, &crds) {
        console::warning(format!(
            "the versions of {name} differ and nothing converts them, so Kubernetes will drop the \
             fields that differ; run `kb-rs create webhook --conversion` with its --kind, the \
             hub's --version, and --spoke for the others"
        ));
    }
    plan_rendered(plan, settings, blueprint, &crds)
}

fn plan_rendered(
    plan: &mut Plan,
    settings: &Settings,
    blueprint: &Blueprint,
    crds: &[Value],
) -> Result<()> {
    let mut imported = Vec::new();
    for name in blueprint.converted_crds().difference(&blueprint.own_crds()) {
        let path = format!("{}/{name}.yaml", super::crds::IMPORTED);
        let text = plan.read(&path)?.unwrap_or_default();
        imported.extend(yaml::parse_all(&text).with_context(|| format!("cannot read {path}"))?);
    }
    let files = render::all(&Inputs {
        settings,
        blueprint,
        crds,
        imported: &imported,
        placement: &placement(plan, settings)?,
        policy: &plan.read(policy::DEFAULT_PATH)?.unwrap_or_default(),
    })?;
    // A merge may have put a conflict marker above the first line.
    let is_generated = |text: &str| text.lines().take(2).any(|line| line.contains(GENERATED));
    let own_crds: Vec<_> = render::crds::own_paths(blueprint).collect();
    // Overlays may list the empty config/crd that kb-rs 0.1.0 gave every project.
    let is_stale = |path: &str, text: &str| {
        is_generated(text)
            && !(path == render::crds::KUSTOMIZATION && text.contains("resources: []"))
    };
    for folder in ["config", "charts", "src/api"] {
        for path in plan.files_under(folder)? {
            let may_be_stale = !files.contains_key(&path)
                && !own_crds.contains(&path)
                && render::is_generated_place(&path);
            if may_be_stale
                && plan
                    .read(&path)
                    .is_ok_and(|text| text.is_some_and(|text| is_stale(&path, &text)))
            {
                plan.remove(&path)?;
            }
        }
    }
    for (path, text) in files {
        ensure!(
            plan.read(&path)?
                .is_none_or(|old| old.trim().is_empty() || is_generated(&old)),
            "kb-rs would overwrite {path}, which it did not write; move what you need from it to \
             another file, then delete it"
        );
        plan.write(&path, text)?;
    }
    Ok(())
}

/// The namespace and prefix that `config/default` sets, which the user may have changed.
pub fn placement(plan: &Plan, settings: &Settings) -> Result<Placement> {
    let text = plan
        .read("config/default/kustomization.yaml")?
        .unwrap_or_default();
    let kustomization = yaml::parse_all::<Value>(&text)
        .ok()
        .and_then(|mut documents| documents.pop());
    Ok(match kustomization {
        Some(fields) => {
            let field = |name: &str| fields[name].as_str().map(str::to_owned);
            Placement {
                namespace: field("namespace").unwrap_or_else(|| settings.namespace()),
                prefix: field("namePrefix").unwrap_or_default(),
            }
        }
        None => settings.placement(),
    })
}
