//! The steps from what is installed to what should be. Nothing here reaches a cluster.
//!
//! During a rollout, old and new replicas both take calls. So whatever the new ones cannot answer
//! is withdrawn before it, and whatever the old ones cannot answer is added after it.

mod bundles;
mod crds;
mod webhooks;

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
pub use webhooks::unregister;

use super::installed::Installed;
use super::objects::{PATHS_VARIABLE, Reference, Server, items, path_of};
use super::release::Release;
use super::step::{Action, Step};
use crate::input::text;

/// What one part of a release needs on either side of the rollout.
#[derive(Default)]
struct Transition {
    before: Vec<Step>,
    after: Vec<Step>,
    /// Whether a step `after` sends calls that the old replicas cannot answer.
    is_news_to_old_replicas: bool,
}

/// Installs or upgrades.
pub fn deploy(release: &Release, installed: &Installed) -> Result<Vec<Step>> {
    let name = release.server.reference();
    let selector = |deployment: &Value| deployment["spec"]["selector"].clone();
    ensure!(
        (installed.deployment.iter())
            .all(|it| selector(it) == selector(&release.server.deployment)),
        "the {name} already exists and selects other Pods, so it may belong to a kubebuilder \
         project; to keep both, deploy from an overlay with another `namePrefix` or `namespace`"
    );
    let definitions = crds::transition(release, installed)?;
    let (registration, aliases) = webhooks::transition(release, installed)?;
    let server = with_paths(release, installed, &aliases);
    let deployments = release
        .others
        .iter()
        .filter(|it| it["kind"] == "Deployment");
    let deployments = [name].into_iter().chain(deployments.map(Reference::of));
    let must_drain = installed.deployment.is_some()
        && (definitions.is_news_to_old_replicas || registration.is_news_to_old_replicas);

    let mut steps = registration.before;
    steps.extend(definitions.before);
    let objects = [
        &release.namespaces,
        &release.others,
        &[server.deployment][..],
    ]
    .concat();
    steps.extend(Step::apply("Apply the server, and what it needs", objects));
    steps.extend(Step::new(
        "Wait for the rollout",
        Action::AwaitRollout(deployments.collect()),
    ));
    if must_drain {
        steps.extend(Step::new(
            "Wait for the old replicas to stop taking calls",
            Action::AwaitDrain,
        ));
    }
    steps.extend(definitions.after);
    steps.extend(registration.after);
    steps.extend(revocation(release, installed));
    Ok(steps)
}

/// The server, told which paths will be called. An image that lacks one then never becomes ready,
/// and one that has moved a path still answers on the old one, for which `aliases` has `/old=/new`.
fn with_paths(release: &Release, installed: &Installed, aliases: &[String]) -> Server {
    let mut server = release.server.clone();
    let objects = release.configurations.iter().chain(release.all_crds());
    let callers = objects.flat_map(|object| server.callers(object));
    let mut paths: BTreeSet<_> = callers
        .map(|(_, config)| path_of(config).to_owned())
        .collect();
    // The manifests list the members of each bundle.
    let members = server.variable(PATHS_VARIABLE).unwrap_or_default();
    paths.extend(members.split_whitespace().map(String::from));
    let running = (installed.deployment.as_ref()).and_then(|it| Server::new(it, "", &[]));
    let told = running.as_ref().and_then(|it| it.variable(PATHS_VARIABLE));
    let (old_aliases, old_paths): (BTreeSet<_>, BTreeSet<_>) = (told
        .unwrap_or_default()
        .split_whitespace()
        .map(String::from))
    .partition(|it| it.contains('='));
    if aliases.is_empty() && old_paths == paths {
        // Dropping them would start a rollout for nothing.
        paths.extend(old_aliases);
    }
    paths.extend(aliases.iter().cloned());
    let variable = json!({"name": PATHS_VARIABLE, "value": Vec::from_iter(paths).join(" ")});
    let mut others = items(&server.container()["env"]).to_vec();
    others.retain(|it| it["name"] != PATHS_VARIABLE);
    server.container_mut()["env"] = others.into_iter().chain([variable]).collect();
    server
}

/// Applying deletes nothing, so a role whose markers are gone would stay granted.
fn revocation(release: &Release, installed: &Installed) -> Option<Step> {
    let account = &release.server.deployment["spec"]["template"]["spec"]["serviceAccountName"];
    let namespace = release.server.reference().namespace;
    let mut stale = Vec::new();
    for binding in &installed.bindings {
        let (subject, own) = (&binding["subjects"][0], Reference::of(binding));
        let role = Reference {
            kind: text(&binding["roleRef"]["kind"]).into(),
            name: text(&binding["roleRef"]["name"]).into(),
            ..own.clone()
        };
        if subject["name"] == *account
            && subject["namespace"] == *namespace
            && own.find(&release.others).is_none()
        {
            stale.push(own);
            stale.extend(role.find(&release.others).is_none().then_some(role));
        }
    }
    Step::new(
        "Revoke the roles whose markers are gone",
        Action::Delete(stale),
    )
}

/// Removes all but the Namespace and the CRDs. `stranded` names the CRDs whose objects need the server.
pub fn undeploy(
    release: &Release,
    installed: &Installed,
    stranded: &[String],
) -> Result<Vec<Step>> {
    ensure!(
        stranded.is_empty(),
        "objects of {} still need this server to convert them; delete them (`make uninstall` \
         deletes the CRDs with all their objects), or first serve and store one version only",
        stranded.join(", ")
    );
    let server = [&release.server.deployment]
        .into_iter()
        .chain(&release.others);
    let steps = [
        Step::delete("Unregister the webhooks", &installed.configurations),
        revocation(release, installed),
        Step::delete("Delete the server, and what it needs", server),
    ];
    Ok(steps.into_iter().flatten().collect())
}

/// Installs the CRDs alone.
pub fn install(release: &Release, installed: &Installed) -> Result<Vec<Step>> {
    let Transition {
        before, mut after, ..
    } = crds::transition(release, installed)?;
    if let Some(Action::TakeOver { target, .. }) = after.first().map(|step| &step.action) {
        bail!(
            "another server converts {}; run `make deploy`, which starts this project's server \
             before it takes the conversion over",
            target.name
        );
    }
    // The server need not be there yet. Once it is, it or cert-manager adds the bundle.
    after.retain(|step| !matches!(step.action, Action::Trust(_)));
    Ok(before.into_iter().chain(after).collect())
}

/// Deletes the project's own CRDs, and with them all their objects.
pub fn uninstall(release: &Release, installed: &Installed) -> Vec<Step> {
    let steps = [
        Step::delete("Delete the CRDs, and ALL their objects", &release.crds),
        // One that is left refuses to let Namespaces go.
        Step::delete("Delete their guards", &installed.guards),
    ];
    steps.into_iter().flatten().collect()
}
