//! Markers: where they are found, what they mean, and what is said of bad ones.

mod bundles;
mod damage;
mod errors;
mod finding;
mod meaning;

use crate::markers::{self, Report, SourceFile};
use crate::model::blueprint::Blueprint;
use crate::model::settings::Settings;

/// A good validating marker for Pods.
pub(crate) const MARKER: &str = r#"+kubebuilder:webhook:path=/check,mutating=false,failurePolicy=fail,sideEffects=None,groups="",resources=pods,verbs=create,versions=v1,name=check.example.com,admissionReviewVersions=v1"#;

/// A validator that any rule fits.
const UNTYPED: &str = "pub async fn check(object: &DynamicObject, request: &Request<DynamicObject>, state: &State) -> Verdict { Ok(allow()) }";

pub(crate) fn settings() -> Settings {
    Settings::new("hooks".parse().unwrap(), "example.com".parse().unwrap())
}

/// Reads files given as path and text.
fn read_files(files: &[(&str, &str)]) -> Result<(Blueprint, Report), Report> {
    let sources: Vec<_> = files
        .iter()
        .map(|(path, text)| SourceFile::new(*path, *text))
        .collect();
    markers::read(&sources, &settings())
}

fn read(source: &str) -> Result<(Blueprint, Report), Report> {
    read_files(&[("src/webhooks/check.rs", source)])
}

#[track_caller]
pub(crate) fn blueprint(source: &str) -> Blueprint {
    read(source).unwrap_or_else(|report| panic!("{report}")).0
}

/// An untyped handler under `markers`, mutating if the first of them is.
pub(crate) fn handler(markers: &[&str]) -> String {
    let function = if markers[0].contains("mutating=true") {
        UNTYPED.replacen('&', "&mut ", 1)
    } else {
        UNTYPED.to_owned()
    };
    markers
        .iter()
        .map(|marker| format!("// {marker}\n"))
        .collect::<String>()
        + &function
        + "\n"
}

/// [`MARKER`] with more arguments; as for controller-gen, the last of a name wins.
pub(crate) fn marker_with(arguments: &str) -> String {
    format!("{MARKER},{arguments}")
}
