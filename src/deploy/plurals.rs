//! Finding a webhook that is never called, because `create webhook` guessed its kind's plural wrongly.

use anyhow::Result;
use serde_json::Value;

use super::installed::field_of_each_crd;
use super::kubectl::Kubectl;
use super::objects::webhooks;
use crate::model::catalogue::is_built_in;
use crate::model::rule::split_resource;
use crate::shared::plural;

/// The cause and the fix, if a rule in `configurations` has the guessed plural of a kind whose CRD
/// gives it another.
pub fn wrong_plural(
    kubectl: &Kubectl,
    configurations: &[Value],
) -> Result<Option<(String, String)>> {
    let mut named = Vec::new();
    for webhook in configurations
        .iter()
        .map(webhooks)
        .collect::<Result<Vec<_>>>()?
        .concat()
    {
        for rule in &webhook.rules {
            for group in rule.api_groups.iter().filter(|it| !is_built_in(it)) {
                let plurals = rule.resources.iter().map(|it| split_resource(it).0);
                named.extend(plurals.map(|it| (format!("{it}.{group}"), webhook.name.clone())));
            }
        }
    }
    if named.is_empty() {
        return Ok(None);
    }
    let lines = field_of_each_crd(kubectl, ".spec.names.kind")?;
    let crds = Vec::from_iter(lines.lines().filter_map(|line| line.split_once(' ')));
    named.retain(|(resource, _)| crds.iter().all(|(name, _)| name != resource));
    Ok(crds.iter().find_map(|(name, kind)| {
        let (plural, group) = name.split_once('.')?;
        let guessed = format!("{}.{group}", plural::guess(kind));
        let (_, webhook) = named.iter().find(|(resource, _)| *resource == guessed)?;
        Some((
            format!("{webhook} is never called for {guessed}, as the CRD of {kind} is {name}"),
            format!("write `resources={plural}` in its marker"),
        ))
    }))
}
