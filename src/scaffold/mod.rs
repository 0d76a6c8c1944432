//! From settings to the text of files. Pure: the same input gives the same bytes on any machine.

pub mod api;
pub mod case;
pub mod handler;
pub mod imported;
pub mod runtime;
pub mod samples;
mod structs;
pub mod templates;

use anyhow::Result;
use serde_json::json;

use crate::console::printable;
use crate::model::catalogue::OPENAPI_FEATURE;
use crate::model::settings::{Certs, Settings};
use crate::plan::Files;

/// rustfmt's line limit.
const MAX_WIDTH: usize = 100;

/// What every template that describes a project can refer to.
pub fn context(settings: &Settings) -> serde_json::Value {
    let depth = settings
        .image_context_path
        .as_ref()
        .map_or(0, |path| path.split('/').count());
    json!({
        "name": settings.project_name,
        "namespace": settings.namespace(),
        "domain": settings.domain,
        "repository": settings.repo.as_ref().and_then(|repo| repo.url()),
        "cliVersion": settings.cli_version,
        "rustVersion": env!("CARGO_PKG_RUST_VERSION"),
        "openapiFeature": OPENAPI_FEATURE,
        "certs": {
            "mode": settings.certs,
            "self": settings.certs == Certs::SelfManaged,
            "certManager": settings.certs == Certs::CertManager,
            "provided": settings.certs == Certs::Provided,
        },
        "runtimeCopy": settings.runtime.is_copy(),
        "helm": settings.helm,
        "ports": settings.ports,
        "hostNetwork": settings.host_network,
        "imageContext": if depth == 0 { ".".to_owned() } else { vec![".."; depth].join("/") },
        "imageContextPath": settings.image_context_path,
        "variable": settings.project_name.to_ascii_uppercase().replace('-', "_"),
    })
}

/// The files that `init` writes and the user then owns. A template that renders to nothing is left out.
pub fn project(settings: &Settings) -> Result<Files> {
    let context = context(settings);
    let mut files = Files::new();
    for (template, source) in
        templates::scaffolded().filter(|(path, _)| settings.helm || !path.starts_with("charts/"))
    {
        let (path, text) = match template.strip_suffix(".hbs") {
            Some(path) => (path, templates::render(path, &context)?),
            None => (template.as_str(), source),
        };
        if !text.trim().is_empty() {
            files.insert(path.replace("{name}", &settings.project_name), text);
        }
    }
    Ok(files)
}

/// Makes a stub's template refuse everything, and name the Go functions that it replaces.
fn mark_unported(context: &mut serde_json::Value, origins: &[String]) {
    context["unported"] = true.into();
    context["origins"] = origins.iter().map(|it| printable(it)).collect();
}

/// Tells rustfmt to leave `code` alone if names so long that it would wrap them made it too wide.
fn spare_if_too_wide(code: String) -> String {
    let too_wide = code
        .lines()
        .any(|line| line.len() > MAX_WIDTH && !line.trim_start().starts_with("//"));
    if too_wide {
        format!("#![cfg_attr(rustfmt, rustfmt::skip)]\n{code}")
    } else {
        code
    }
}

#[cfg(test)]
mod tests;
