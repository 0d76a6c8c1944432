//! A stub for each path that the Go markers name, with those markers above it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::kinds::Kinds;
use super::{GoProject, Worklist, counterpart, source};
use crate::markers::{self, SourceFile};
use crate::model::blueprint::{CONVERSION_PATH, Place};
use crate::model::catalogue::{BUILT_IN, Resource, is_built_in};
use crate::model::lookup::Known;
use crate::model::names::{Label, shorten, slug};
use crate::model::rule::{Rule, split_resource};
use crate::model::settings::Settings;
use crate::model::stub::{Identity, Subject};
use crate::model::webhook::{Phase, Webhook};
use crate::plan::Plan;
use crate::project::stubs;
use crate::scaffold::case;
use crate::scaffold::handler::render_unported;

const UNLISTED: &str = "+kb-rs:unlisted";

/// The markers of one path that kb-rs accepts.
#[derive(Clone)]
struct Handler {
    phase: Phase,
    /// The first marker.
    place: Place,
    /// The name in that marker.
    webhook: String,
    markers: Vec<String>,
    rules: Vec<Rule>,
}

/// What stubs are made with, and checked against.
struct Context<'a> {
    go: &'a GoProject,
    settings: &'a Settings,
    custom: &'a [Resource],
}

pub fn plan(
    go: &GoProject,
    kinds: &mut Kinds,
    plan: &mut Plan,
    settings: &Settings,
    work: &mut Worklist,
) -> Result<()> {
    let custom = kinds.resources.clone();
    let context = Context {
        go,
        settings,
        custom: &custom,
    };
    let mut files = BTreeSet::new();
    for (path, handler) in context.handlers(work) {
        let mut identity = context.identity(&path, &handler)?;
        // Several handlers may be for one kind.
        for number in 2.. {
            if files.insert(identity.file()) {
                break;
            }
            identity.name = Some(format!("{}-{number}", label(&path, handler.phase)).parse()?);
        }
        let resource = identity.resources()[0];
        let (place, phase) = (&handler.place, handler.phase);
        let origins = counterpart::describe(
            &counterpart::find(&go.sources, place, phase, &path, &resource.kind),
            format!("the handler of the marker at {place} (its function was not found)"),
        );
        let text = render_unported(&identity, &handler.rules, &handler.markers, &origins)?;
        stubs::add(plan, &identity.file(), &text)?;
        if let Some(text) = case::render_unported(&identity, &handler.rules, &handler.webhook)? {
            stubs::add(plan, &case::path(&identity.file()), &text)?;
        }
        for resource in identity.resources() {
            kinds.use_type(resource, false);
        }
        work.stubs.push((identity.file(), origins.join(", ")));
    }
    context.plan_configuration_names(plan, work)
}

impl Context<'_> {
    /// The handlers by path. A marker that cannot join them goes on the list.
    fn handlers(&self, work: &mut Worklist) -> BTreeMap<String, Handler> {
        let mut handlers = BTreeMap::<String, Handler>::new();
        let mut paths_by_name = BTreeMap::new();
        for (place, written) in source::markers(&self.go.sources, "+kubebuilder:webhook:") {
            let marker = modernized(written);
            let mut add = || {
                let (phase, webhook) = markers::read_webhook(&marker)?;
                let path = path_of(&webhook);
                let name = (phase, webhook.name.clone());
                if paths_by_name.get(&name).is_some_and(|it| *it != path) {
                    return Err("another path has a webhook of this name".to_owned());
                }
                let mut handler = handlers.get(&path).cloned().unwrap_or(Handler {
                    phase,
                    place: place.clone(),
                    webhook: webhook.name.to_string(),
                    markers: Vec::new(),
                    rules: Vec::new(),
                });
                if handler.phase != phase || path == CONVERSION_PATH {
                    return Err("its path serves another type of webhook".to_owned());
                }
                if handler.markers.contains(&marker) {
                    return Ok(());
                }
                handler.markers.push(marker.clone());
                handler.rules.extend(webhook.rules);
                if let Err(doubt) = self.check(&self.untyped(&handler, None), &handler) {
                    handler.markers.push(UNLISTED.to_owned());
                    self.check(&self.untyped(&handler, None), &handler)?;
                    work.to_check
                        .push(format!("{place} is kept with `{UNLISTED}`: {doubt}"));
                }
                let config = webhook.client_config;
                if config.url.is_some() || marker.contains("serviceName") {
                    work.to_check.push(format!(
                        "{place} names its own server, so that is what the API server calls"
                    ));
                }
                if marker != *written {
                    work.to_check.push(format!(
                        "{place} is for an API that Kubernetes has removed, and now says {marker}"
                    ));
                }
                paths_by_name.insert(name, path.clone());
                handlers.insert(path, handler);
                Ok(())
            };
            if let Err(reason) = add() {
                work.missing
                    .push(format!("{place} is refused: {reason}. It says {written}"));
            }
        }
        handlers
    }

    /// What `generate` would say against this stub.
    fn check(&self, identity: &Identity, handler: &Handler) -> Result<(), String> {
        let text = render_unported(identity, &handler.rules, &handler.markers, &[])
            .map_err(|error| error.to_string())?;
        markers::check_alone(
            SourceFile::new(identity.file(), text),
            self.settings,
            self.custom,
        )
    }

    /// The resources that the rules name. There is at least one, for the tests' sample.
    fn resources(&self, handler: &Handler) -> Vec<Resource> {
        let known = Known::new(&self.settings.domain, self.custom);
        let is_named = |resource: &&Resource| {
            (handler.rules.iter()).any(|rule| {
                rule.can_match(resource)
                    && rule
                        .resources
                        .iter()
                        .any(|it| split_resource(it).0 == &*resource.plural)
            })
        };
        let mut resources = Vec::from_iter(known.all().filter(is_named).cloned());
        if resources.is_empty() {
            let entries = self.go.project_file.resources.iter();
            let external = entries
                .filter_map(|it| it.resource())
                .find(|it| is_named(&it));
            let any = || BUILT_IN.iter().find(|it| it.is("", "configmaps")).cloned();
            resources.extend(
                external
                    .or_else(|| guessed(handler.rules.first()?))
                    .or_else(any),
            );
        }
        resources
    }

    fn untyped(&self, handler: &Handler, name: Option<Label>) -> Identity {
        Identity {
            phase: handler.phase,
            subject: Subject::Several(self.resources(handler)),
            name,
        }
    }

    /// For one kind if the rules send nothing else, and otherwise untyped and named after `path`.
    fn identity(&self, path: &str, handler: &Handler) -> Result<Identity> {
        let resource = self.resources(handler).remove(0);
        let is_only_it = |rule: &Rule| {
            let is_its_version = rule.api_versions == [&*resource.version]
                || (rule.api_versions == ["*"] && is_built_in(&resource.group));
            rule.api_groups == [&*resource.group]
                && is_its_version
                && (rule.resources.iter()).all(|it| split_resource(it).0 == &*resource.plural)
        };
        let is_for_one = handler.rules.iter().all(is_only_it)
            && !handler.markers.iter().any(|it| it == UNLISTED);
        let typed = Identity {
            phase: handler.phase,
            subject: Subject::One(Box::new(resource)),
            name: None,
        };
        Ok(if is_for_one && self.check(&typed, handler).is_ok() {
            typed
        } else {
            self.untyped(handler, Some(label(path, handler.phase).parse()?))
        })
    }

    fn plan_configuration_names(&self, plan: &mut Plan, work: &mut Worklist) -> Result<()> {
        const PATH: &str = "src/webhooks/configurations.rs";
        let mut lines = String::new();
        let file = |lines: &str| format!("//! The names of the webhook configurations.\n\n{lines}");
        let prefix = "+kubebuilder:webhookconfiguration";
        for (place, marker) in source::markers(&self.go.sources, prefix) {
            let more = format!("{lines}// {marker}\n");
            match markers::check_alone(SourceFile::new(PATH, file(&more)), self.settings, &[]) {
                Ok(()) => lines = more,
                Err(reason) => work
                    .left_behind
                    .push(format!("the marker at {place}: {reason}")),
            }
        }
        if lines.is_empty() {
            return Ok(());
        }
        plan.write(PATH, file(&lines))
    }
}

fn path_of(webhook: &Webhook) -> String {
    let config = &webhook.client_config;
    let in_url = || {
        Some(
            url::Url::parse(config.url.as_ref()?)
                .ok()?
                .path()
                .to_owned(),
        )
    };
    let path = (config.service.as_ref())
        .and_then(|it| it.path.clone())
        .or_else(in_url);
    format!("/{}", path.unwrap_or_default().trim_matches('/'))
}

/// What tells the handler at `path` from the others of its phase.
fn label(path: &str, phase: Phase) -> String {
    let words = slug(path);
    match words
        .strip_prefix(&format!("{}-", phase.verb()))
        .unwrap_or(&words)
    {
        "" => "root".to_owned(),
        rest => shorten(rest, 50, '-'),
    }
}

/// The first resource of a rule for a kind that nothing describes.
fn guessed(rule: &Rule) -> Option<Resource> {
    let plural = split_resource(rule.resources.first()?).0;
    let kind = heck::AsUpperCamelCase(plural.strip_suffix('s').unwrap_or(plural));
    Some(Resource::custom(
        rule.api_groups.first()?.parse().ok()?,
        rule.api_versions.first()?.parse().ok()?,
        kind.to_string().parse().ok()?,
        plural.parse().ok()?,
        true,
        None,
    ))
}

/// `marker` with what `admissionregistration.k8s.io/v1` requires, and `v1beta1` did not.
fn modernized(marker: &str) -> String {
    static OLD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(webhookVersions=)(\{[^}]*v1beta1[^}]*\}|[^,{]*v1beta1[^,]*)")
            .expect("a valid pattern")
    });
    let mut marker = OLD.replace(marker, "${1}v1").into_owned();
    for (argument, value) in [("sideEffects", "None"), ("admissionReviewVersions", "v1")] {
        if !marker.contains(argument) {
            marker += &format!(",{argument}={value}");
        }
    }
    marker
}
