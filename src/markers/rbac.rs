//! What `+kubebuilder:rbac` means to controller-gen.

use super::definitions::{Marker, MarkerKind};
use super::diagnostic::{Diagnostic, Report};
use super::{Scanned, webhook};
use crate::model::catalogue::{BUILT_IN, Resource, is_built_in};
use crate::model::lookup::misspelt_group;
use crate::model::names::{Label, is_subdomain};
use crate::model::rbac::{DEFAULT_ROLE, INJECTOR_ROLE, Permission, Role};
use crate::model::suggest::nearest;

/// The verbs that Kubernetes itself asks about. Others are legal, for other authorisers.
const VERBS: &str = "* get list watch create update patch delete deletecollection impersonate \
                     bind escalate approve sign attest use";

/// One role for each marker. They are merged only once, since merging twice differs from controller-gen.
pub fn read(files: &[Scanned], report: &mut Report) -> Vec<Role> {
    let markers = files
        .iter()
        .flat_map(|file| file.markers_of(MarkerKind::Rbac));
    let mut roles = Vec::new();
    for marker in markers {
        warn_of_slips(marker, report);
        roles.extend(report.keep(role(marker)));
    }
    roles
}

fn role(marker: &Marker) -> Result<Role, Diagnostic> {
    let rule = Permission {
        api_groups: webhook::groups(marker).collect(),
        urls: marker.texts("urls").collect(),
        resource_names: marker.texts("resourceNames").collect(),
        resources: marker.texts("resources").collect(),
        verbs: marker.texts("verbs").collect(),
    };
    let namespace = marker
        .optional::<Label>("namespace")?
        .map(|name| name.to_string());
    let name = marker.text("roleName").unwrap_or(DEFAULT_ROLE);
    let for_resources = !rule.api_groups.is_empty()
        || !rule.resources.is_empty()
        || !rule.resource_names.is_empty();
    let (argument, problem) = if rule.verbs.is_empty() {
        (
            "verbs",
            "`verbs` is empty; list at least one, as in `verbs=get;list`",
        )
    } else if let Some(argument) = ["verbs", "groups", "resources"].into_iter().find(|list| {
        marker
            .texts(list)
            .any(|item| item.contains([',', ';', ' ']))
    }) {
        (
            argument,
            "this is one item, and it grants nothing; write a list as `a;b`, without quotes \
             around it",
        )
    } else if !rule.urls.is_empty() && (for_resources || namespace.is_some()) {
        (
            "urls",
            "`urls` cannot go with groups, resources or a namespace; give it a marker of its own",
        )
    } else if rule.urls.is_empty() && (rule.api_groups.is_empty() || rule.resources.is_empty()) {
        (
            "groups",
            "a permission needs both `groups` and `resources`; write the core group as \
             `groups=\"\"`",
        )
    } else if !is_subdomain(name) || name.len() > 120 || name == INJECTOR_ROLE {
        (
            "roleName",
            "this cannot be the role's name; use at most 120 lower-case letters, digits, `-` and \
             `.`, other than `ca-injector`",
        )
    } else {
        return Ok(Role {
            name: name.to_owned(),
            namespace,
            rules: vec![rule],
        });
    };
    Err(Diagnostic::error(marker.span_of(argument, None), problem))
}

/// RBAC accepts any word, and so a slip in one quietly grants nothing.
fn warn_of_slips(marker: &Marker, report: &mut Report) {
    let mut warn = |word: &super::syntax::Word, advice: String| {
        report.add(Diagnostic::warning(
            &word.span,
            format!(
                "{:?} grants nothing, because Kubernetes never checks for it; {advice}",
                word.text
            ),
        ))
    };
    for verb in marker
        .list("verbs")
        .iter()
        .filter(|verb| !VERBS.split(' ').any(|known| known == verb.text))
    {
        if let Some(near) = nearest(&verb.text, VERBS.split(' ')) {
            warn(verb, format!("did you mean `{near}`?"));
        }
    }
    for group in marker
        .list("groups")
        .iter()
        .filter(|group| !matches!(group.text.as_str(), "*" | "core") && !is_built_in(&group.text))
    {
        if let Some(advice) = misspelt_group(
            &group.text,
            BUILT_IN.iter().map(|resource| &*resource.group),
        ) {
            warn(group, advice);
        }
    }
    let groups: Vec<_> = webhook::groups(marker).collect();
    let is_listed = |resource: &&Resource| groups.iter().any(|group| *group == *resource.group);
    for word in marker.list("resources") {
        let mut named = BUILT_IN
            .iter()
            .filter(|resource| resource.answers_to(&word.text));
        match (named.clone().find(is_listed), named.next()) {
            (Some(resource), _) if *resource.plural != word.text => {
                warn(word, format!("did you mean `{}`?", resource.plural))
            }
            (None, Some(elsewhere)) if groups.iter().all(|group| is_built_in(group)) => {
                warn(word, format!("it is in `groups={:?}`", &*elsewhere.group))
            }
            _ => {}
        }
    }
}
