//! A project for the tests that need a real process: sockets, signals, logs and `--stdio`.

mod widgets;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use k8s_openapi::api::core::v1::{ConfigMap, Pod, PodTemplateSpec, Secret};
use kb_runtime::prelude::*;
use kb_runtime::{Routes, Startup};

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
    match object.annotations().get("do").map_or("", String::as_str) {
        "label" => _ = object.labels_mut().insert("seen".into(), "yes".into()),
        "deny" => return Err(deny("told to\ndeny")),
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
        .converting(widgets::convert_v1)
        .converting(widgets::convert_v3)
        .defining::<widgets::V1>()
        .defining::<widgets::V2>()
        .defining::<widgets::V3>();
    kb_runtime::main(routes, State::new)
}
