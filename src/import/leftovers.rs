//! Naming what the Go project has, and the new one lacks.

use serde_json::Value;

use super::{GoProject, Worklist, source};
use crate::console::counted;
use crate::input::text;
use crate::model::blueprint::{Blueprint, Registration};
use crate::model::settings::Settings;
use crate::model::webhook::{Phase, Webhook};
use crate::yaml;

/// What controller-gen writes.
const MANIFESTS: &str = "config/webhook/manifests.yaml";

/// Names the webhooks on which the markers disagree with controller-gen's output or with `PROJECT`.
pub fn compare_manifests(go: &GoProject, blueprint: &Blueprint, work: &mut Worklist) {
    let registered = |phase| (blueprint.registrations.iter()).filter(move |it| it.phase == phase);
    let parsed = go
        .manifests
        .get(MANIFESTS)
        .map(|it| yaml::parse_all::<Value>(it));
    if let Some(Err(error)) = &parsed {
        work.to_check.push(format!(
            "{MANIFESTS} was not compared with the markers: {error:#}"
        ));
    }
    let documents = parsed.and_then(Result::ok);
    for phase in [Phase::Mutating, Phase::Validating] {
        let theirs: Vec<_> = (documents.iter().flatten())
            .filter(|it| it["kind"] == phase.configuration_kind())
            .flat_map(|it| it["webhooks"].as_array().into_iter().flatten())
            .collect();
        for name in theirs.iter().map(|it| text(&it["name"])) {
            let is_listed = work.missing.iter().any(|line| line.contains(name));
            if !is_listed && !registered(phase).any(|it| it.webhook.name == name) {
                work.missing
                    .push(format!("{MANIFESTS} has {name}, but no marker does"));
            }
        }
        for ours in registered(phase).filter(|_| documents.is_some()) {
            let name = &ours.webhook.name;
            let is_same = |it: &&Value| {
                serde_json::from_value::<Webhook>(Value::clone(it))
                    .is_ok_and(|it| it == ours.webhook)
            };
            if !theirs.iter().any(is_same) {
                work.to_check.push(format!(
                    "{name} follows its marker, but in {MANIFESTS} it is different or missing"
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

/// Names the methods that look like a webhook's or a conversion's, and that no stub replaces.
fn name_unclaimed_methods(go: &GoProject, work: &mut Worklist) {
    for file in &go.sources {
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
                work.left_behind
                    .push(format!("{name}: no marker or hub was found for it"));
            }
        }
    }
}

/// Names the controllers, the permissions, the patches, and the files that were not read.
pub fn name_the_rest(go: &GoProject, settings: &Settings, work: &mut Worklist) {
    name_unclaimed_methods(go, work);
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
    for (path, text) in go.manifests.iter().filter(|(path, _)| *path != MANIFESTS) {
        work.left_behind.extend(changes_to_webhooks(path, text));
    }
    work.left_behind.extend(go.unread.iter().cloned());
    if *settings.project_name == go.project_file.project_name {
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
