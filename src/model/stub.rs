//! The handler that `create webhook` makes, and the path rule that names it.

use anyhow::{Context, Result, bail, ensure};

use super::blueprint::Blueprint;
use super::catalogue::{BUILT_IN, POD_TEMPLATE_TYPE, Resource};
use super::lookup::never_seen;
use super::names::{Label, WebhookPath, shorten};
use super::rule::{Operation, Rule, spell_verbs};
use super::rust::{TypePath, module_name, variable_name};
use super::settings::Settings;
use super::webhook::{Enforcement, FailurePolicy, Phase};

/// What a handler is called for.
#[derive(Clone, Debug)]
pub enum Subject {
    /// One resource, decoded into its own type if it has one.
    One(Box<Resource>),
    /// Several resources, untyped.
    Several(Vec<Resource>),
    /// The Pod template of every built-in kind that has one.
    Workloads,
}

/// What tells one scaffolded handler from another.
#[derive(Clone, Debug)]
pub struct Identity {
    /// Whether it mutates.
    pub phase: Phase,
    /// What it is called for.
    pub subject: Subject,
    /// From `--name`.
    pub name: Option<Label>,
}

/// A handler to scaffold.
#[derive(Clone, Debug)]
pub struct Stub {
    /// Its names.
    pub identity: Identity,
    /// Where it is served.
    pub path: WebhookPath,
    /// One for each marker.
    pub rules: Vec<Rule>,
    /// What a failed call does.
    pub failure_policy: FailurePolicy,
    /// What a denial does.
    pub enforcement: Enforcement,
    /// Whether it also gets the updates that change a Pod's image.
    pub image_updates: bool,
    /// The bundle that it joins.
    pub bundle: Option<Label>,
}

impl Identity {
    /// The parts of the path and the file's name. They differ only in how they spell the core group.
    fn words<'a>(&'a self, core: &'a str) -> Vec<&'a str> {
        let mut words = vec![self.phase.verb()];
        match &self.subject {
            Subject::One(resource) => {
                let group = if resource.group.is_empty() {
                    core
                } else {
                    &resource.group
                };
                words.extend([group, &resource.version, &resource.kind]);
                words.extend(resource.subresource.as_deref());
            }
            Subject::Several(resources) if self.name.is_none() => {
                words.extend(resources.iter().map(|resource| &*resource.kind));
                words.extend(resources[0].subresource.as_deref());
            }
            Subject::Several(_) => {}
            Subject::Workloads => words.push("workloads"),
        }
        words.extend(self.name.as_deref());
        words
    }

    fn slug(&self) -> String {
        self.words("")
            .join("-")
            .replace('.', "-")
            .to_ascii_lowercase()
    }

    /// The path rule: `/validate-apps-v1-deployment`, and `/validate--v1-pod` in the core group.
    pub fn default_path(&self) -> Result<WebhookPath> {
        format!("/{}", shorten(&self.slug(), 253, '-')).parse()
    }

    /// The webhook's name, which tells whoever it denies what project it belongs to.
    pub fn webhook_name(&self, settings: &Settings) -> String {
        let suffix = format!(".{}.{}", settings.project_name, settings.domain);
        shorten(&self.slug(), 253 - suffix.len(), '-') + &suffix
    }

    /// The handler's module.
    pub fn module(&self) -> String {
        module_name(&self.words("core"))
    }

    /// The handler's file.
    pub fn file(&self) -> String {
        format!("src/webhooks/{}.rs", self.module())
    }

    /// The resources that the handler is called for.
    pub fn resources(&self) -> Vec<&Resource> {
        match &self.subject {
            Subject::One(resource) => vec![resource],
            Subject::Several(resources) => resources.iter().collect(),
            // A mutator could not add to a running Pod, but a validator must see what is added.
            Subject::Workloads => BUILT_IN
                .iter()
                .filter(|resource| {
                    resource.is_workload()
                        && (resource.subresource.is_none() || self.phase == Phase::Validating)
                })
                .collect(),
        }
    }

    /// The handler's first parameter, and its type unless it is untyped.
    pub fn parameter(&self) -> (String, Option<TypePath>) {
        match &self.subject {
            Subject::One(resource) if resource.rust_type.is_some() => (
                variable_name(&resource.object_kind),
                resource.rust_type.clone(),
            ),
            Subject::Workloads => ("template".to_owned(), POD_TEMPLATE_TYPE.parse().ok()),
            _ => ("object".to_owned(), None),
        }
    }

    /// One rule for each group, version and set of verbs. No `verbs` means each resource's defaults.
    pub fn rules(&self, verbs: &[Operation]) -> Result<Vec<Rule>> {
        let mut rules = Vec::<Rule>::new();
        for resource in self.resources() {
            ensure!(!resource.is_auth_review(), "{}", never_seen(resource));
            let rule = Rule {
                api_groups: vec![resource.group.to_string()],
                api_versions: vec![resource.version.to_string()],
                operations: self.operations(resource, verbs)?,
                resources: vec![resource.name()],
                scope: None,
            };
            let alike = |other: &&mut Rule| {
                (&other.api_groups, &other.api_versions, &other.operations)
                    == (&rule.api_groups, &rule.api_versions, &rule.operations)
            };
            match rules.iter_mut().find(alike) {
                Some(other) if other.resources.contains(&resource.name()) => {
                    bail!("--kind names {} twice", resource.kind)
                }
                Some(other) => other.resources.push(resource.name()),
                None => rules.push(rule),
            }
        }
        Ok(rules)
    }

    fn operations(&self, resource: &Resource, verbs: &[Operation]) -> Result<Vec<Operation>> {
        let mut operations = resource.operations.clone();
        if verbs.is_empty() {
            // Most of a Pod, and a Job's template, is immutable: editing it on UPDATE would make
            // the API server refuse even the removal of a finalizer. See `image_updates` for images.
            let is_workloads = matches!(self.subject, Subject::Workloads);
            let is_immutable = resource.subresource.is_none()
                && (resource.is("", "pods") || (is_workloads && resource.is("batch", "jobs")));
            let create_only = self.phase == Phase::Mutating && is_immutable;
            operations.retain(|operation| {
                *operation != Operation::Delete && !(create_only && *operation == Operation::Update)
            });
        } else if !verbs.contains(&Operation::All) {
            if let Some(missing) = verbs.iter().find(|verb| !operations.contains(verb)) {
                bail!(
                    "{} has no {missing}; pass --verbs with some of: {}",
                    resource.name(),
                    spell_verbs(&operations, ", ")
                );
            }
            operations.retain(|operation| verbs.contains(operation));
        }
        ensure!(
            !operations.is_empty(),
            "{} can only be deleted; pass --verbs delete",
            resource.name()
        );
        Ok(operations)
    }

    /// The subresources of a validator's built-in resource that no validator in `blueprint` sees.
    pub fn unvalidated_subresources(&self, blueprint: &Blueprint) -> Vec<&'static str> {
        let (Phase::Validating, Subject::One(main)) = (self.phase, &self.subject) else {
            return Vec::new();
        };
        let is_validated = |resource: &Resource| {
            (blueprint.registrations.iter())
                .filter(|each| each.phase == Phase::Validating)
                .any(|each| each.rules().iter().any(|rule| rule.names(resource)))
        };
        (BUILT_IN.iter())
            .filter(|other| other.is(&main.group, &main.plural) && other.version == main.version)
            .filter(|other| main.subresource.is_none() && !is_validated(other))
            .filter_map(|other| other.subresource.as_deref())
            .collect()
    }

    /// `chosen`, or `Fail` unless the cluster could then be left unable to recover.
    pub fn failure_policy(&self, chosen: Option<FailurePolicy>) -> Result<FailurePolicy> {
        match self
            .resources()
            .into_iter()
            .find(|resource| resource.is_needed_for_recovery())
        {
            None => Ok(chosen.unwrap_or(FailurePolicy::Fail)),
            Some(resource) => chosen.with_context(|| {
                format!(
                    "a cluster needs {} in order to recover, so a webhook that is down could \
                     block its own restart; pass --failure-policy ignore, or --failure-policy \
                     fail to accept that",
                    resource.name()
                )
            }),
        }
    }
}
