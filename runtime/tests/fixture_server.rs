//! A project for the tests that need a real process: sockets, signals, logs and `--stdio`.

mod widgets;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use k8s_openapi::api::core::v1::{ConfigMap, Pod, PodTemplateSpec, Secret};
use kb_runtime::prelude::*;
use kb_runtime::{Routes, Startup};

const CHECKS: &[&str] = &["/check-0", "/check-1", "/check-2"];
const CHANGES: &[&str] = &["/change-0", "/change-1", "/change-2"];

struct State {
    client: kube::Client,
}

impl State {
    /// With `WARM_WHEN=FILE` in its environment, it is unready until that file exists. With
    /// `NEVER_START`, it is never built.
    async fn new(startup: Startup) -> anyhow::Result<Self> {
        if std::env::var_os("NEVER_START").is_some() {
            std::future::pending::<()>().await;
        }
        if let Some(file) = std::env::var_os("WARM_WHEN").map(PathBuf::from) {
            let hold = startup.hold_readiness("warming a cache");
            tokio::spawn(async move {
                while !file.exists() {
                    tokio::time::sleep(Duration::from_millis(10)).await;
                }
                drop(hold);
            });
        }
        Ok(Self {
            client: startup.client(),
        })
    }
}

/// Does what the object's `do` annotation says.
async fn obey(object: &mut DynamicObject, _: &Request<DynamicObject>, _: &State) -> Verdict {
    perform(object, "do").await
}

/// A bundle's mutator, which does what the annotation `do-N` says, and makes the edit `edits[N]`.
async fn change<const N: usize>(
    object: &mut DynamicObject,
    _: &Request<DynamicObject>,
    _: &State,
) -> Verdict {
    if let Some(edit) = object.data["edits"].get(N).cloned() {
        json_patch::merge(&mut object.data["spec"], &edit);
        let list = object.data["list"].as_array_mut().context("no list")?;
        list.insert(N.min(list.len()), edit);
        list.rotate_right(1);
        list.truncate(5 - N);
    }
    perform(object, &format!("do-{N}")).await
}

/// A bundle's validator, which does what the annotation `do-N` says.
async fn check<const N: usize>(
    object: &DynamicObject,
    _: &Request<DynamicObject>,
    _: &State,
) -> Verdict {
    if object.annotations().contains_key("tell-address") {
        return Ok(allow().warn(format!("{object:p}")).audit("told", "yes"));
    }
    perform(&mut object.clone(), &format!("do-{N}")).await
}

async fn perform(object: &mut DynamicObject, key: &str) -> Verdict {
    match object.annotations().get(key).map_or("", String::as_str) {
        "label" => _ = object.labels_mut().insert("seen".into(), "yes".into()),
        "deny" => return Err(deny("told to\ndeny")),
        "count" => {
            let count = object.labels().keys().filter(|it| *it != "count").count();
            object
                .labels_mut()
                .insert("count".into(), count.to_string());
        }
        "field" => return Err(deny_fields([FieldError::invalid(key, "is wrong")])),
        "fail" => return Err(anyhow::anyhow!("cannot use {}", object.data).into()),
        "panic" => panic!("cannot use {}", object.data),
        "dawdle" => tokio::time::sleep(Duration::from_secs(2)).await,
        "block" => {
            tracing::info!("told to block");
            while !Path::new("unblock").exists() {
                std::thread::sleep(Duration::from_millis(10));
            }
        }
        "wait" => {
            tracing::info!("told to wait");
            while !Path::new("unblock").exists() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        }
        "hang" => std::future::pending().await,
        _ => {}
    }
    Ok(allow())
}

async fn any_secret(_: &Secret, _: &Request<Secret>, _: &State) -> Verdict {
    Ok(allow())
}

async fn never(_: &PodTemplateSpec, _: &Request<PodTemplateSpec>, _: &State) -> Verdict {
    Err(deny("never"))
}

async fn read_settings(_: &Pod, request: &Request<Pod>, state: &State) -> Verdict {
    print!("a handler's own output");
    let namespace = request.namespace().context("no namespace")?;
    let settings = kube::Api::<ConfigMap>::namespaced(state.client.clone(), namespace)
        .get_opt("settings")
        .await?;
    Ok(allow().warn(format!("settings: {}", settings.is_some())))
}

fn main() -> ExitCode {
    let routes = Routes::new()
        .mutating("/obey", obey)
        .validating("/secret", any_secret)
        .validating("/settings", read_settings)
        .validating_workloads("/never", never)
        .named(&["never.test.example.com"])
        .validating_workloads("/warn", never)
        .warn_only()
        .validating("/check-0", check::<0>)
        .named(&["zero.test.example.com"])
        .validating("/check-1", check::<1>)
        .named(&["one.test.example.com"])
        .validating("/check-2", check::<2>)
        .warn_only()
        .validating_bundle("/checks", CHECKS)
        .validating_bundle("/open-checks", CHECKS)
        .failing_open()
        .mutating("/change-0", change::<0>)
        .mutating("/change-1", change::<1>)
        .mutating("/change-2", change::<2>)
        .named(&["last.test.example.com"])
        .mutating_bundle("/changes", CHANGES, 1)
        .mutating_bundle("/open-changes", CHANGES, 2)
        .failing_open()
        .converting(widgets::convert_v1)
        .converting(widgets::convert_v3)
        .defining::<widgets::V1>()
        .defining::<widgets::V2>()
        .defining::<widgets::V3>();
    kb_runtime::main(routes, State::new)
}
