//! Naming what the Go project has, and the new one lacks.

use std::sync::LazyLock;

use anyhow::Context;
use regex::Regex;
use serde_json::Value;

use super::{GoProject, Worklist, source};
use crate::console::counted;
use crate::input::text;
use crate::model::blueprint::{Blueprint, CONVERSION_PATH, Registration};
use crate::model::settings::Settings;
use crate::model::webhook::{Phase, Webhook};
use crate::yaml;

/// A path that Go code registers by hand.
static REGISTERED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\.Register\(\s*"(/[^"]*)""#).expect("a valid pattern"));

/// The path and text of what controller-gen wrote: in the usual place, or else wherever it is.
fn generated_manifests(go: &GoProject) -> Option<(&String, &String)> {
    let elsewhere = |(path, text): &(&String, &String)| {
        path.ends_with("/manifests.yaml")
            && text.contains("WebhookConfiguration")
            && !text.contains("{{")
    };
    (go.manifests.get_key_value("config/webhook/manifests.yaml"))
        .or_else(|| go.manifests.iter().find(elsewhere))
}

/// Whether the list of webhooks with no stub has a line about this name or path.
fn is_missing(work: &Worklist, word: &str) -> bool {
    (work.missing.iter()).any(|line| line.split([' ', ',', '=', '"']).any(|it| it == word))
}

/// Names the webhooks on which the markers disagree with controller-gen's output or with `PROJECT`.
pub fn compare_manifests(go: &GoProject, blueprint: &Blueprint, work: &mut Worklist) {
    let registered = |phase| (blueprint.registrations.iter()).filter(move |it| it.phase == phase);
    let found = generated_manifests(go);
    let file = found.map_or("controller-gen's output", |(path, _)| path);
    let parsed =
        (found.context("it was not found")).and_then(|(_, it)| yaml::parse_all::<Value>(it));
    if let Err(error) = &parsed
        && (found.is_some() || !blueprint.registrations.is_empty())
    {
        work.to_check.push(format!(
            "{file} was not compared with the markers: {error:#}"
        ));
    }
    let documents = parsed.ok();
    for phase in [Phase::Mutating, Phase::Validating] {
        let theirs: Vec<_> = (documents.iter().flatten())
            .filter(|it| it["kind"] == phase.configuration_kind())
            .flat_map(|it| it["webhooks"].as_array().into_iter().flatten())
            .collect();
        let (ported, others): (Vec<_>, Vec<_>) = (theirs.iter().map(|it| text(&it["name"])))
            .partition(|name| registered(phase).any(|it| it.webhook.name == *name));
        for name in others {
            if !is_missing(work, name) {
                work.missing
                    .push(format!("{file} has {name}, but no marker does"));
            }
        }
        if phase == Phase::Mutating && !ported.is_sorted() {
            work.to_check.push(format!(
                "mutators now run in the order of their names, but {file} has {}; rename them if \
                 the order matters",
                ported.join(", then ")
            ));
        }
        for ours in registered(phase).filter(|_| documents.is_some()) {
            let name = &ours.webhook.name;
            let is_same = |it: &&Value| {
                serde_json::from_value::<Webhook>(Value::clone(it))
                    .is_ok_and(|it| it == ours.webhook)
            };
            if !theirs.iter().any(is_same) {
                work.to_check.push(format!(
                    "{name} follows its marker, but in {file} it is different or missing"
                ));
            }
        }

        for entry in &go.project_file.resources {
            let is_wanted = match phase {
                Phase::Mutating => entry.webhooks.defaulting,
                Phase::Validating => entry.webhooks.validation,
            };
            let is_covered = entry.resource().is_some_and(|resource| {
                // The plural is only a guess, unless a CRD gave it.
                let mut kinds = blueprint.kinds.iter().map(|it| &it.resource);
                let known = kinds.find(|it| {
                    (&it.object_api_version, &it.kind)
                        == (&resource.object_api_version, &resource.kind)
                });
                let mut rules = registered(phase).flat_map(|it| &it.webhook.rules);
                rules.any(|rule| rule.names(known.unwrap_or(&resource)))
            });
            if is_wanted && !is_covered {
                work.left_behind.push(format!(
                    "the {phase} webhook that PROJECT gives {} {}: no usable marker is for it",
                    entry.kind, entry.version
                ));
            }
        }
    }
}

/// Names the code that looks like a webhook's or a conversion's, and that no stub replaces.
pub fn name_unmarked_handlers(go: &GoProject, blueprint: &Blueprint, work: &mut Worklist) {
    for file in &go.sources {
        for (_, [path]) in REGISTERED.captures_iter(&file.code).map(|it| it.extract()) {
            let is_served = blueprint.registrations.iter().any(|it| it.path == path);
            if !is_served && path != CONVERSION_PATH && !is_missing(work, path) {
                work.missing.push(format!(
                    "{path} is registered by hand, and no marker has that path"
                ));
            }
        }
        let mut names = vec!["ValidateCreate"];
        for (name, sign) in [
            ("Default", "/pkg/webhook"),
            ("Handle", "admission.Request"),
            ("ConvertTo", "conversion.Hub"),
        ] {
            names.extend(file.code.contains(sign).then_some(name));
        }
        for method in source::methods(std::slice::from_ref(file), &names) {
            let name = method.to_string();
            let is_claimed = work.stubs.iter().any(|(_, it)| it.contains(&name));
            if !is_claimed && !method.receiver.ends_with("List") {
                // A validator that is left behind would be a rule turned off.
                let list = match &*method.name {
                    "ValidateCreate" | "Handle" => &mut work.missing,
                    _ => &mut work.left_behind,
                };
                list.push(format!("{name}: no marker or hub was found for it"));
            }
        }
    }
}

/// Names the controllers, the permissions, the patches, and the files that were not read.
pub fn name_the_rest(go: &GoProject, settings: &Settings, work: &mut Worklist) {
    let reconcilers = source::methods(&go.sources, &["Reconcile"]);
    let mut controllers = Vec::from_iter(reconcilers.iter().map(|it| it.receiver.as_str()));
    if controllers.is_empty() {
        let entries = go.project_file.resources.iter();
        controllers.extend(
            entries
                .filter(|it| it.has_controller())
                .map(|it| it.kind.as_str()),
        );
    }
    controllers.sort_unstable();
    controllers.dedup();
    if !controllers.is_empty() {
        let names = controllers.join(", ");
        work.left_behind.push(format!(
            "the controllers, which stay in Go with the CRDs: {names}"
        ));
    }
    let permissions = source::markers(&go.sources, "+kubebuilder:rbac:").len();
    if permissions > 0 {
        work.left_behind.push(format!(
            "{}; copy those that a handler needs in order to read the cluster",
            counted(permissions, "`+kubebuilder:rbac` marker")
        ));
    }
    let generated = generated_manifests(go);
    for (path, text) in go.manifests.iter().filter(|it| Some(*it) != generated) {
        work.left_behind.extend(changes_to_webhooks(path, text));
    }
    work.left_behind.extend(go.unread.iter().cloned());
    if go.is_called(&settings.project_name) {
        work.to_check.push(
            "the two projects have one name, so deploying this one would replace the Go project's \
             Service and webhook configurations"
                .to_owned(),
        );
    }
}

/// What a manifest may change about the webhooks. Charts are not YAML yet, so it goes by lines.
fn changes_to_webhooks(path: &str, text: &str) -> Option<String> {
    let lines = text
        .lines()
        .map(str::trim)
        .filter(|it| !it.starts_with('#'));
    let has = |part: &str| lines.clone().any(|line| line.contains(part));
    let present = |keys: &[&'static str]| {
        Vec::from_iter(keys.iter().copied().filter(|key| has(key))).join(", ")
    };
    let sets_webhooks = has("path: /webhooks")
        || has("\"/webhooks")
        || has("'/webhooks")
        || (has("WebhookConfiguration") && lines.clone().any(|line| line == "webhooks:"));
    if sets_webhooks {
        let selectors = present(&["namespaceSelector", "objectSelector", "matchConditions"]);
        return Some(if selectors.is_empty() {
            format!("what {path} sets on the webhooks")
        } else {
            format!(
                "what {path} sets on the webhooks, with its {selectors}; add the `+kb-rs:` markers \
                 for them, or the webhooks see more requests than they did"
            )
        });
    }
    let edits = present(&["patches", "replacements", "components", "transformers"]);
    let is_kustomization = path.contains("kustomization.") && !edits.is_empty();
    is_kustomization.then(|| format!("the {edits} in {path}"))
}

/// Names the webhooks that skip more than they did in Go.
pub fn name_exemptions(blueprint: &Blueprint, work: &mut Worklist) {
    let is_exempting = |it: &&Registration| it.exemption.own || !it.exemption.namespaces.is_empty();
    let exempting = blueprint.registrations.iter().filter(is_exempting);
    let names = Vec::from_iter(exempting.map(|it| it.webhook.name.as_str()));
    if !names.is_empty() {
        work.to_check.push(format!(
            "this project's namespace and the exempt namespaces are now skipped by {}; \
             `+kb-rs:exempt=none` above a handler undoes that",
            names.join(", ")
        ));
    }
}
