//! Having the API server check steps, and taking them.

use std::io::Write;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::installed::Installed;
use super::kubectl::Kubectl;
use super::objects::{CONVERTER, Reference, Server, is_configuration, items};
use super::release::Release;
use super::step::{Action, PatchKind, Step};
use crate::input::text;
use crate::model::crd::is_crd;

/// A replica takes new connections for 5 s after it is told to stop.
const DRAIN: Duration = Duration::from_secs(6);
const LONGEST_WAIT_FOR_TRUST: Duration = Duration::from_secs(60);
/// Where objects are checked if their own Namespace is yet to be created.
const STAND_IN_NAMESPACE: &str = "default";

/// Has the API server try each of `steps` without storing anything.
pub fn check(kubectl: &Kubectl, steps: &[Step], installed: &Installed) -> Result<()> {
    let applied = steps.iter().flat_map(|step| match &step.action {
        Action::Apply { objects, .. } => &objects[..],
        _ => &[],
    });
    let is_new = |object: &&Value, held| Reference::of(object).find(held).is_none();
    let new_namespaces = applied
        .clone()
        .filter(|it| it["kind"] == "Namespace" && is_new(it, &installed.namespaces));
    let new_crds: Vec<_> = applied
        .filter(|it| is_crd(it) && is_new(it, &installed.crds))
        .collect();
    let new_namespaces: Vec<_> = new_namespaces
        .map(|it| text(&it["metadata"]["name"]))
        .collect();
    // The API server knows nothing of a kind until its CRD is stored.
    let is_known = |object: &&Value| {
        !new_crds
            .iter()
            .any(|crd| crd["spec"]["names"]["kind"] == object["kind"])
    };

    for step in steps {
        let mut advice = String::new();
        let stand_in;
        let action = match &step.action {
            Action::Apply { objects, manager } => {
                let mut objects: Vec<_> = objects
                    .iter()
                    .filter(is_known)
                    .map(|it| with_leftovers(it, installed))
                    .collect();
                for object in &mut objects {
                    let namespace = text(&object["metadata"]["namespace"]);
                    if new_namespaces.contains(&namespace) {
                        advice = format!(
                            " (checked in the namespace {STAND_IN_NAMESPACE}, as {namespace} does \
                             not exist yet; if that is the cause, create it first)"
                        );
                        object["metadata"]["namespace"] = STAND_IN_NAMESPACE.into();
                    }
                }
                stand_in = Action::Apply {
                    objects,
                    manager: manager.clone(),
                };
                &stand_in
            }
            other => other,
        };
        let run = |arguments: &[&str], objects: &[Value]| {
            kubectl
                .run(&[arguments, &["--dry-run=server"]].concat(), objects)
                .map(drop)
        };
        write(action, run).with_context(|| {
            format!(
                "nothing was changed, because the API server would refuse the step \"{}\"{advice}",
                step.purpose
            )
        })?;
    }
    Ok(())
}

/// `object` with the webhooks that an earlier step removes. An apply cannot remove one that
/// another field manager has a part in.
fn with_leftovers(object: &Value, installed: &Installed) -> Value {
    let mut object = object.clone();
    if is_configuration(&object)
        && let Some(live) = Reference::of(&object).find(&installed.configurations)
    {
        let wanted = items(&object["webhooks"]);
        let leftovers = items(&live["webhooks"])
            .iter()
            .filter(|it| wanted.iter().all(|new| new["name"] != it["name"]));
        object["webhooks"] = wanted.iter().chain(leftovers).cloned().collect();
    }
    object
}

/// Gives `run` the arguments and objects for kubectl, if `action` is one write.
fn write(action: &Action, run: impl Fn(&[&str], &[Value]) -> Result<()>) -> Result<()> {
    let stubs: Vec<_> = action.targets().iter().map(Reference::stub).collect();
    match action {
        _ if stubs.is_empty() => Ok(()),
        Action::Apply { objects, manager } => {
            let manager = format!("--field-manager={manager}");
            run(
                &["apply", "--server-side", "--force-conflicts", &manager],
                objects,
            )
        }
        Action::Patch { kind, patch, .. } => {
            let kind = match kind {
                PatchKind::Merge => "--type=merge",
                PatchKind::Strategic => "--type=strategic",
                PatchKind::Json => "--type=json",
            };
            // A CRD's versions can be too long for an argument.
            let mut file = tempfile::NamedTempFile::new()?;
            file.write_all(patch.to_string().as_bytes())?;
            run(
                &[
                    "patch",
                    kind,
                    &format!("--patch-file={}", file.path().display()),
                ],
                &stubs,
            )
        }
        Action::TakeOver { target, patch } => {
            let action = Action::Patch {
                target: target.clone(),
                kind: PatchKind::Merge,
                patch: patch.clone(),
            };
            write(&action, run)
        }
        Action::Delete(_) => run(&["delete", "--ignore-not-found"], &stubs),
        Action::AwaitRollout(_) | Action::AwaitDrain | Action::Trust(_) => Ok(()),
    }
}

/// Takes one step. One that waits for the server needs its `release`, and how long a rollout may take.
pub fn take(kubectl: &Kubectl, step: &Step, release: Option<(&Release, &str)>) -> Result<()> {
    let show = |arguments: &[&str], objects: &[Value]| kubectl.show(arguments, objects);
    match (&step.action, release) {
        (Action::AwaitRollout(deployments), Some((release, timeout))) => {
            let stubs: Vec<_> = deployments.iter().map(Reference::stub).collect();
            let waited = kubectl.show(
                &["rollout", "status", &format!("--timeout={timeout}")],
                &stubs,
            );
            waited.with_context(|| {
                format!(
                    "the new replicas are not ready, so no new webhook was registered; check that \
                     the image is pushed and was built from this source, and read `{}`",
                    release.server.logs_command()
                )
            })
        }
        (Action::AwaitDrain, _) => {
            sleep(DRAIN);
            Ok(())
        }
        (Action::Trust(targets), Some((release, _))) => trust(kubectl, targets, &release.server),
        (Action::TakeOver { target, patch }, Some((release, _))) => {
            let (target, mut patch) = (target.clone(), patch.clone());
            let config = patch
                .pointer_mut(CONVERTER)
                .context("it has no converter")?;
            if config["caBundle"].is_null() {
                config["caBundle"] = bundle_of(kubectl, &release.server)?.with_context(|| {
                    format!(
                        "the server's certificate Secret has no ca.crt, so the {target} keeps its \
                         converter; add that key, or a caBundle in your overlay"
                    )
                })?;
            }
            write(&Action::TakeOver { target, patch }, show)
        }
        (action, _) => write(action, show),
    }
}

/// The CA that signs the server's certificate, if its Secret says.
fn bundle_of(kubectl: &Kubectl, server: &Server) -> Result<Option<Value>> {
    let secret = kubectl.get(server.certificate_secret())?.pop();
    Ok(secret.and_then(|it| it["data"].get("ca.crt").cloned()))
}

/// The replicas or cert-manager inject the bundle. Where they have not yet, this copies it from the Secret.
fn trust(kubectl: &Kubectl, targets: &[Reference], server: &Server) -> Result<()> {
    let start = Instant::now();
    loop {
        let mut lacking = Vec::new();
        for object in kubectl.get(targets.to_vec())? {
            let callers = server.callers(&object).into_iter();
            let bare = callers.filter(|(_, config)| text(&config["caBundle"]).is_empty());
            let pointers: Vec<_> = bare.map(|(pointer, _)| pointer).collect();
            lacking.extend((!pointers.is_empty()).then_some((object, pointers)));
        }
        let Some((first, _)) = lacking.first() else {
            return Ok(());
        };
        ensure!(
            start.elapsed() < LONGEST_WAIT_FOR_TRUST,
            "the {} got no caBundle, so its new webhooks stay fail-open; `kb-rs status` says why",
            Reference::of(first)
        );
        // Failing at any of this only means waiting for the injector.
        let bundle = bundle_of(kubectl, server).unwrap_or_default();
        for ((object, pointers), bundle) in lacking.iter().zip(bundle.iter().cycle()) {
            let version = &object["metadata"]["resourceVersion"];
            let guard =
                json!({"op": "test", "path": "/metadata/resourceVersion", "value": version});
            let add = |pointer| json!({"op": "add", "path": format!("{pointer}/caBundle"), "value": bundle});
            let patch = [guard]
                .into_iter()
                .chain(pointers.iter().map(add))
                .collect();
            let action = Action::Patch {
                target: Reference::of(object),
                kind: PatchKind::Json,
                patch,
            };
            _ = write(&action, |arguments, objects| {
                kubectl.run(arguments, objects).map(drop)
            });
        }
        sleep(Duration::from_millis(200));
    }
}
