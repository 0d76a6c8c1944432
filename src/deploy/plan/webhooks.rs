//! Registrations: at no moment may the API server make a call that a replica cannot answer.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use super::Transition;
use super::bundles::{STAND_IN, taken_apart};
use crate::deploy::installed::Installed;
use crate::deploy::objects::{Reference, items, members_of, path_of};
use crate::deploy::release::Release;
use crate::deploy::step::{Action, PatchKind, Step};
use crate::input::text;
use crate::model::suggest::choose;

fn entries(configuration: &Value) -> &[Value] {
    items(&configuration["webhooks"])
}

fn path(webhook: &Value) -> &str {
    path_of(&webhook["clientConfig"])
}

fn deletion(webhook: &Value) -> Value {
    json!({"name": webhook["name"], "$patch": "delete"})
}

/// Changes or deletes the `changes` among a configuration's webhooks, whoever else has written to them.
fn patch(purpose: &str, configuration: &Value, changes: Vec<Value>) -> Option<Step> {
    let names: Vec<_> = changes.iter().map(|it| text(&it["name"])).collect();
    let purpose = format!("{purpose} {}", names.join(", "));
    let mut patch = json!({"webhooks": changes});
    if changes.iter().any(|it| it.get("rules").is_some()) {
        // Otherwise the changed mutators would move to the front.
        let kept = entries(configuration)
            .iter()
            .filter(|it| !changes.contains(&deletion(it)));
        patch["$setElementOrder/webhooks"] = kept.map(|it| json!({"name": it["name"]})).collect();
    }
    let (target, kind) = (Reference::of(configuration), PatchKind::Strategic);
    Step::new(
        purpose,
        Action::Patch {
            target,
            kind,
            patch,
        },
    )
    .filter(|_| !changes.is_empty())
}

/// The rules of `old`, without the resources that its `successor` may no longer be able to decode.
fn narrowed(old: &Value, successor: &Value) -> Vec<Value> {
    let wanted = items(&successor["rules"])
        .iter()
        .flat_map(|rule| items(&rule["resources"]));
    let wanted: Vec<_> = wanted.map(text).collect();
    let is_wanted = |it: &&Value| {
        wanted
            .iter()
            .any(|other| *other == text(it) || other.contains('*'))
    };
    let narrow = |rule: &Value| {
        let mut rule = rule.clone();
        rule["resources"] = items(&rule["resources"])
            .iter()
            .filter(is_wanted)
            .cloned()
            .collect();
        (rule["resources"] != json!([])).then_some(rule)
    };
    items(&old["rules"]).iter().filter_map(narrow).collect()
}

/// A handler of the new server, and the webhook through which it will be called.
struct Handler<'a> {
    /// That of its configuration.
    kind: &'a Value,
    name: String,
    path: String,
    webhook: &'a Value,
}

fn handlers(release: &Release) -> Vec<Handler<'_>> {
    let mut handlers = Vec::new();
    for configuration in &release.configurations {
        let webhooks = entries(configuration).iter();
        for webhook in webhooks.filter(|it| release.server.answers(&it["clientConfig"])) {
            let members = members_of(configuration, webhook);
            let alone =
                (members.is_empty()).then(|| (text(&webhook["name"]).into(), path(webhook).into()));
            let all = members
                .into_iter()
                .map(|it| (it.name, it.path))
                .chain(alone);
            handlers.extend(all.map(|(name, path)| Handler {
                kind: &configuration["kind"],
                name,
                path,
                webhook,
            }));
        }
    }
    handlers
}

/// The steps, and `/old=/new` for each path that changes.
pub(super) fn transition(
    release: &Release,
    installed: &Installed,
) -> Result<(Transition, Vec<String>)> {
    let is_ours = |webhook: &&Value| release.server.answers(&webhook["clientConfig"]);
    let wanted = || {
        release
            .configurations
            .iter()
            .flat_map(|it| entries(it).iter().map(|webhook| (&it["kind"], webhook)))
    };
    let by_name: HashMap<_, _> = wanted()
        .map(|(kind, it)| ((kind, &it["name"]), it))
        .collect();
    let by_path: HashMap<_, _> = (wanted().filter(|(_, it)| is_ours(it)))
        .map(|(_, it)| (path(it), it))
        .collect();
    let (mut transition, mut aliases) = (Transition::default(), Vec::new());
    let mut staged = release.configurations.clone();
    let mut last = Vec::new();

    let handlers = handlers(release);
    let handler = |live: &Value, name: &str, path: &str| {
        let alike = || handlers.iter().filter(|it| *it.kind == live["kind"]);
        (alike().find(|it| it.path == path)).or_else(|| alike().find(|it| it.name == name))
    };
    let mut configurations = installed.configurations.clone();
    for live in &mut configurations {
        let apart = taken_apart(live, |bundle, name, at| {
            handler(live, name, at).is_some_and(|it| path(it.webhook) != path(bundle))
        });
        let added = apart.iter().filter(|it| !entries(live).contains(it));
        let removed = entries(live).iter().filter(|it| !apart.contains(it));
        let changes = added.cloned().chain(removed.map(deletion)).collect();
        live["webhooks"] = apart.into();
        let purpose = "Take apart each bundle that a handler leaves, changing";
        transition.before.extend(patch(purpose, live, changes));
    }

    for live in &configurations {
        let (mut early, mut renamed) = (Vec::new(), Vec::new());
        for old in entries(live) {
            let namesake = by_name.get(&(&live["kind"], &old["name"]));
            let heir = by_path.get(path(old)).filter(|_| is_ours(&old));
            let successor = match (namesake, heir) {
                (Some(namesake), Some(heir)) if path(namesake) != path(heir) => bail!(
                    "the path {} passes from {} to {}, so during the rollout a call could reach \
                     either handler; free the path in one release, and reuse it in the next",
                    path(old),
                    text(&old["name"]),
                    text(&heir["name"])
                ),
                (Some(namesake), None) if is_ours(&old) && is_ours(namesake) => {
                    aliases.push(format!("{}={}", path(old), path(namesake)));
                    namesake
                }
                (Some(successor), _) | (None, Some(successor)) => successor,
                (None, None) => {
                    let name = text(&old["name"]).trim_start_matches(STAND_IN);
                    let Some(moved) = handler(live, name, path(old)).filter(|_| is_ours(&old))
                    else {
                        early.push(deletion(old));
                        continue;
                    };
                    if moved.path != path(old) {
                        aliases.push(format!("{}={}", path(old), moved.path));
                    }
                    // An old replica may serve the bundle that it joins, but without it.
                    transition.is_news_to_old_replicas = true;
                    moved.webhook
                }
            };
            let rules = narrowed(old, successor);
            if rules != items(&old["rules"]) {
                early.push(json!({"name": old["name"], "rules": rules}));
            }
            if namesake.is_none() {
                let mut old = old.clone();
                old["rules"] = rules.into();
                renamed.push(old);
            }
        }
        transition.before.extend(patch(
            "Stop the calls that the new server will not answer, to",
            live,
            early,
        ));
        match staged
            .iter_mut()
            .find(|it| Reference::of(it) == Reference::of(live))
        {
            // A renamed webhook goes on under its old name until it works under the new one.
            Some(staged) => {
                last.extend(patch(
                    "Unregister the old names",
                    live,
                    renamed.iter().map(deletion).collect(),
                ));
                staged["webhooks"] = [entries(staged), &renamed].concat().into();
            }
            None => last.extend(Step::delete(
                "Delete a configuration that has a new name",
                [live],
            )),
        }
    }

    // Until a new webhook has its `caBundle` every call fails, so until then it must fail open.
    for configuration in &mut staged {
        let live = Reference::of(configuration).find(&configurations);
        let live: HashMap<_, _> = live
            .into_iter()
            .flat_map(entries)
            .map(|it| (&it["name"], it))
            .collect();
        for webhook in configuration["webhooks"]
            .as_array_mut()
            .into_iter()
            .flatten()
        {
            let old = live.get(&webhook["name"]).copied();
            let has_bundle = |it: &Value| it["clientConfig"]["caBundle"].is_string();
            transition.is_news_to_old_replicas |= old.is_none_or(|old| path(old) != path(webhook));
            if is_ours(&&*webhook) && !has_bundle(webhook) && !old.is_some_and(has_bundle) {
                webhook["failurePolicy"] = "Ignore".into();
            }
        }
    }
    let is_staged = |(staged, wanted): (&Value, &Value)| entries(staged) != entries(wanted);
    if staged.iter().zip(&release.configurations).any(is_staged) {
        let trust = Action::Trust(staged.iter().map(Reference::of).collect());
        transition.after.extend(Step::apply(
            "Register the new webhooks as fail-open",
            staged,
        ));
        transition
            .after
            .extend(Step::new("Let the API server trust them", trust));
    }
    transition.after.extend(last);
    transition.after.extend(Step::apply(
        "Register the webhooks",
        release.configurations.clone(),
    ));
    Ok((transition, aliases))
}

/// Unregisters the webhook `name`, given whole or by its first part, from a project's `configurations`.
/// With a `release`, only its own configurations count.
pub fn unregister(
    name: &str,
    configurations: &[Value],
    release: Option<&Release>,
) -> Result<Vec<Step>> {
    let in_release = |it: &&Value| {
        release.is_none_or(|release| Reference::of(it).find(&release.configurations).is_some())
    };
    let all = || {
        (configurations.iter().filter(in_release))
            .flat_map(|it| entries(it).iter().map(move |webhook| (it, webhook)))
    };
    fn first_part(name: &str) -> &str {
        name.split('.').next().unwrap_or_default()
    }
    let is_named = |whole: &str| whole == name || first_part(whole) == name;
    let found = Vec::from_iter(all().filter(|(_, it)| is_named(text(&it["name"]))));
    let names: Vec<_> = all().map(|(_, it)| first_part(text(&it["name"]))).collect();
    ensure!(
        !names.is_empty(),
        "this project has no webhook registered in this cluster; check --context"
    );
    let [(configuration, webhook)] = found[..] else {
        let has_it = |(it, webhook): &(&Value, &Value)| {
            members_of(it, webhook).iter().any(|it| is_named(&it.name))
        };
        if let Some((_, bundle)) = all().find(has_it) {
            bail!(
                "{name} is registered as part of the bundle {}; unregister that whole bundle, or \
                 give {name} `mode: off` in the policy file",
                first_part(text(&bundle["name"]))
            );
        }
        ensure!(
            !found.is_empty(),
            "no webhook {name} is registered; {}",
            choose(name, names)
        );
        let places: Vec<_> = found.iter().map(|(it, _)| Reference::of(it).name).collect();
        bail!(
            "{name} is registered in {}; give its whole name, or choose an install with --config",
            places.join(" and ")
        );
    };
    Ok(patch("Unregister", configuration, vec![deletion(webhook)])
        .into_iter()
        .collect())
}
