//! CRDs: the API server must never ask a replica for a version that it does not know.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::Transition;
use crate::deploy::installed::Installed;
use crate::deploy::objects::{CONVERTER, Reference, items};
use crate::deploy::release::Release;
use crate::deploy::step::{Action, PatchKind, Step};
use crate::input::text;

fn version<'a>(crd: &'a Value, name: &Value) -> Option<&'a Value> {
    items(&crd["spec"]["versions"])
        .iter()
        .find(|it| it["name"] == *name)
}

pub(super) fn transition(release: &Release, installed: &Installed) -> Result<Transition> {
    let mut transition = Transition::default();
    let mut later = Vec::new();
    for crd in &release.foreign_crds {
        let target = Reference::of(crd);
        if target.find(&installed.crds).is_none() {
            bail!(
                "the project converts {}, which is not installed; install that CRD first",
                target.name
            );
        }
        later.push(crd.clone());
    }
    for live in &installed.crds {
        let target = Reference::of(live);
        let wanted = target.find(&release.crds);
        let stays_converted = (release.all_crds())
            .any(|it| Reference::of(it) == target && it.pointer(CONVERTER).is_some());
        let was_converted = !release.server.callers(live).is_empty();
        transition.is_news_to_old_replicas |= stays_converted && !was_converted;
        let mut spec = json!({});
        if let Some(wanted) = wanted {
            refuse_lost_versions(live, wanted)?;
            let adds = |it: &Value| version(live, &it["name"]).is_none();
            transition.is_news_to_old_replicas |=
                items(&wanted["spec"]["versions"]).iter().any(adds);
            let versions = items(&live["spec"]["versions"]);
            let kept: Vec<_> = versions
                .iter()
                .filter(|it| version(wanted, &it["name"]).is_some())
                .collect();
            if kept.len() < versions.len() {
                spec["versions"] = json!(kept);
            }
        }
        if was_converted && !stays_converted {
            // An apply would leave the injected `caBundle` behind, which is not valid alone.
            spec = wanted.map_or(spec, |wanted| wanted["spec"].clone());
            spec["conversion"] = json!({"strategy": "None", "webhook": null});
        } else {
            later.extend(wanted.cloned());
        }
        if spec != json!({}) {
            let (kind, patch) = (PatchKind::Merge, json!({"spec": spec}));
            let purpose = "Remove the versions and conversions that the new server lacks";
            transition.before.extend(Step::new(
                purpose,
                Action::Patch {
                    target,
                    kind,
                    patch,
                },
            ));
        }
    }

    // Not kubectl's manager: applying the conversion of another's CRD under it would erase the rest.
    let apply = |purpose, objects| {
        Step::new(
            purpose,
            Action::Apply {
                objects,
                manager: release.project.clone(),
            },
        )
    };
    // The server may need a new CRD in order to become ready, and no CRD may be left unguarded.
    let is_new = |crd: &&Value| Reference::of(crd).find(&installed.crds).is_none();
    let new: Vec<_> = release.crds.iter().filter(is_new).cloned().collect();
    let guards = || {
        Step::apply(
            "Apply the policies that protect their objects",
            release.guards.clone(),
        )
    };
    if !new.is_empty() {
        transition.before.extend(apply("Create the new CRDs", new));
        transition.before.extend(guards());
    }
    transition.after.extend(apply("Update the CRDs", later));
    if !installed.crds.is_empty() {
        transition.after.extend(guards());
    }
    let converted = release
        .all_crds()
        .filter(|it| !release.server.callers(it).is_empty());
    let trust = Action::Trust(converted.map(Reference::of).collect());
    transition
        .after
        .extend(Step::new("Let the API server trust the converter", trust));
    Ok(transition)
}

fn refuse_lost_versions(live: &Value, wanted: &Value) -> Result<()> {
    let mut stored = items(&live["status"]["storedVersions"]).iter();
    if let Some(lost) = stored.find(|name| version(wanted, name).is_none()) {
        bail!(
            "objects of {} may be stored as {}, a version that this release lacks; deploy a \
             release that has it, or first retire it as `kb-rs help conversion` describes",
            Reference::of(live).name,
            text(lost)
        );
    }
    Ok(())
}
