//! CRDs: the API server must never ask a replica for a version that it does not know.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::Transition;
use crate::deploy::installed::Installed;
use crate::deploy::objects::{CONVERTER, Reference, items, same_label};
use crate::deploy::release::{GUARD_LABEL, Release};
use crate::deploy::step::{Action, PatchKind, Step};
use crate::input::text;

/// The annotations that have cert-manager or OpenShift write a CRD's `caBundle`.
const INJECTORS: [&str; 4] = [
    "cert-manager.io/inject-ca-from",
    "cert-manager.io/inject-ca-from-secret",
    "cert-manager.io/inject-apiserver-ca",
    "service.beta.openshift.io/inject-cabundle",
];

/// Where `kubectl apply` records what it set, in order to remove what a later manifest lacks.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

fn version<'a>(crd: &'a Value, name: &Value) -> Option<&'a Value> {
    items(&crd["spec"]["versions"])
        .iter()
        .find(|it| it["name"] == *name)
}

pub(super) fn transition(release: &Release, installed: &Installed) -> Result<Transition> {
    let mut transition = Transition::default();
    let (mut later, mut records) = (Vec::new(), Vec::new());
    for crd in &release.foreign_crds {
        let target = Reference::of(crd);
        let Some(live) = target.find(&installed.crds) else {
            bail!(
                "the project converts {}, which is not installed; install that CRD first",
                target.name
            );
        };
        records.extend(record_without_conversion(live));
        later.push(crd.clone());
    }
    for live in &installed.crds {
        let target = Reference::of(live);
        let wanted = target.find(&release.crds);
        let converted = (release.all_crds())
            .find(|it| Reference::of(it) == target && it.pointer(CONVERTER).is_some());
        let stays_converted = converted.is_some();
        let was_converted = !release.server.callers(live).is_empty();
        transition.is_news_to_old_replicas |= stays_converted && !was_converted;
        if let Some(converted) = converted.filter(|it| !release.server.callers(it).is_empty())
            && !was_converted
        {
            transition.after.extend(take_over(live, converted));
        }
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
    let takes_over = !transition.after.is_empty();
    if !new.is_empty() || takes_over {
        transition.before.extend(apply("Create the new CRDs", new));
        transition.before.extend(guards());
    }
    let purpose = "Tell kubectl that the other project does not set the conversion";
    // The manager that kubectl itself gives this annotation.
    let (objects, manager) = (records, "kubectl-last-applied".into());
    (transition.after).extend(Step::new(purpose, Action::Apply { objects, manager }));
    transition.after.extend(apply("Update the CRDs", later));
    if !installed.crds.is_empty() {
        transition.after.extend(guards());
    }
    let is_wanted = |guard: &&Value| {
        release
            .guards
            .iter()
            .any(|own| same_label(own, guard, GUARD_LABEL))
    };
    let leftovers = installed.guards.iter().filter(|it| !is_wanted(it));
    (transition.after).extend(Step::delete(
        "Delete the policies of versions that are gone",
        leftovers,
    ));
    let converted = release
        .all_crds()
        .filter(|it| !release.server.callers(it).is_empty());
    let trust = Action::Trust(converted.map(Reference::of).collect());
    transition
        .after
        .extend(Step::new("Let the API server trust the converter", trust));
    Ok(transition)
}

/// If another server converts `live`, one write must change the address, the CA and who keeps that
/// CA fresh. Otherwise calls fail in between, or the old CA is put back.
fn take_over(live: &Value, wanted: &Value) -> Option<Step> {
    let old = live.pointer(CONVERTER)?;
    old.get("caBundle").or(old.get("url"))?;
    let own = &wanted["metadata"]["annotations"];
    let annotations = Value::from_iter(INJECTORS.map(|key| (key, own[key].clone())));
    let mut conversion = wanted["spec"]["conversion"].clone();
    let config = &mut conversion["webhook"]["clientConfig"];
    // In a merge patch, null removes what the old converter had.
    config["url"] = Value::Null;
    config["service"]["port"] = config["service"]["port"].take();
    let patch =
        json!({"metadata": {"annotations": annotations}, "spec": {"conversion": conversion}});
    let target = Reference::of(live);
    Step::new(
        "Take the conversion over from another server",
        Action::TakeOver { target, patch },
    )
}

/// The record of another project's `kubectl apply`, less the conversion. Without this:
///
/// - that project's next apply, once it has no conversion, removes ours;
/// - our own apply makes us the owner of all that the record's writer set, and tries to remove it.
///   kubectl ends its record with a newline, so ours always differs, and replaces that writer.
fn record_without_conversion(live: &Value) -> Option<Value> {
    let record = text(&live["metadata"]["annotations"][LAST_APPLIED]);
    let mut record: Value = serde_json::from_str(record).ok()?;
    let injectors = Value::from_iter(INJECTORS.map(|key| (key, Value::Null)));
    let removal = json!({"metadata": {"annotations": injectors}, "spec": {"conversion": null}});
    json_patch::merge(&mut record, &removal);
    let mut crd = Reference::of(live).stub();
    crd["metadata"]["annotations"][LAST_APPLIED] = record.to_string().into();
    Some(crd)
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
