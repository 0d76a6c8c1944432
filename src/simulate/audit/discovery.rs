//! Which of a cluster's resources to list.

use std::borrow::Cow;
use std::collections::HashSet;

use anyhow::{Context, Result};

use super::report::Report;
use crate::input::text;
use crate::model::catalogue::Resource;
use crate::model::rule::{Operation, Rule, covers};
use crate::simulate::apiserver::edit::Edit;
use crate::simulate::kinds::{Kinds, Target, split_api_version};
use crate::simulate::live::Live;
use crate::simulate::world::read_of;

/// Those whose controllers make Pods, or what makes Pods.
pub(super) fn workload_rules() -> [Rule; 3] {
    let rule = |group: &str, resources: &[&str]| Rule {
        api_groups: vec![group.into()],
        api_versions: vec!["v1".into()],
        operations: vec![Operation::Create],
        resources: resources.iter().map(|&it| it.into()).collect(),
        scope: None,
    };
    [
        rule("", &["replicationcontrollers"]),
        rule(
            "apps",
            &["daemonsets", "deployments", "replicasets", "statefulsets"],
        ),
        rule("batch", &["cronjobs", "jobs"]),
    ]
}

/// The resources that the cluster can list at `api_version`.
pub(super) fn served(live: &Live, api_version: &str) -> Result<Vec<Target<'static>>> {
    let (group, version) = split_api_version(api_version);
    let path = read_of(api_version, "", None, None).to_string();
    let listed = live.json(path.trim_end_matches('/'))?;
    let all = listed.list("resources");
    let listable = (all.iter())
        .filter(|it| it.list("verbs").iter().any(|verb| verb == "list"))
        .filter(|it| !it.text("name").contains('/'));
    let targets = listable.map(|it| {
        let status = format!("{}/status", it.text("name"));
        let resource = Resource::custom(
            group.parse()?,
            version.parse()?,
            it.text("kind").parse()?,
            it.text("name").parse()?,
            it["namespaced"] == true,
            None,
        );
        let target = Target::named(Cow::Owned(resource));
        let has_status = target.lacks_crd() && all.iter().any(|it| it["name"] == status);
        Ok(target.with_custom_status(has_status))
    });
    targets.collect()
}

/// The resources whose creation or update `rules` name, each at one version, in the order to list
/// them. What cannot be found out goes in `report`.
pub(super) fn named_by<'a>(
    rules: &[Rule],
    live: &Live,
    kinds: &'a Kinds,
    report: &mut Report,
) -> Result<Vec<Target<'a>>> {
    let writes = [Operation::Create, Operation::Update];
    let rules = (rules.iter()).filter(|rule| writes.iter().any(|it| rule.has_operation(*it)));
    let groups = live.json("/apis").context("cannot read the cluster")?;
    // A group's preferred version comes first.
    let versions = groups
        .list("groups")
        .iter()
        .flat_map(|it| it.list("versions"));
    let api_versions = ["v1"]
        .into_iter()
        .chain(versions.map(|it| text(&it["groupVersion"])));

    let (mut targets, mut seen) = (Vec::new(), HashSet::new());
    for api_version in api_versions {
        let (group, version) = split_api_version(api_version);
        let has = |patterns: &[String], name| patterns.iter().any(|it| covers(it, name));
        if !(rules.clone()).any(|it| has(&it.api_groups, group) && has(&it.api_versions, version)) {
            continue;
        }
        let found = served(live, api_version).unwrap_or_else(|error| {
            report.add_unread(format!("the kinds of {api_version}"), &error);
            Vec::new()
        });
        for target in found {
            let resource = &target.resource;
            if rules.clone().any(|it| it.names(resource)) && seen.insert(resource.crd_name()) {
                // Where kb-rs knows the kind, it knows more than discovery tells.
                let known = kinds.find(api_version, &resource.kind, resource.namespaced);
                let is_same =
                    |it: &Target| !it.lacks_crd() && it.resource.plural == resource.plural;
                targets.push(known.ok().filter(is_same).unwrap_or(target));
            }
        }
    }
    // An owner's reasons say more than its Pods'. Once a Secret is sent, no reason is shown.
    targets.sort_by_key(|it| match (&*it.resource.group, &*it.resource.plural) {
        ("apps", "replicasets") | ("batch", "jobs") => 1,
        ("", "pods") => 2,
        ("", "secrets") => 3,
        _ => 0,
    });
    Ok(targets)
}
