//! Markers beside the API server and controller-gen. `src/markers/tests/` tests the reader alone.

mod accepted;
mod arbitrary;
mod controller_gen;
mod generate;

use kb_rs::markers::{self, Report, SourceFile};
use kb_rs::model::blueprint::Blueprint;
use kb_rs::model::settings::Settings;

/// A good validating marker for Pods.
const MARKER: &str = r#"+kubebuilder:webhook:path=/check,mutating=false,failurePolicy=fail,sideEffects=None,groups="",resources=pods,verbs=create,versions=v1,name=check.example.com,admissionReviewVersions=v1"#;

/// A validator that any rule fits.
const UNTYPED: &str = "pub async fn check(object: &DynamicObject, request: &Request<DynamicObject>, state: &State) -> Verdict { Ok(allow()) }";

fn settings() -> Settings {
    Settings::new("hooks".parse().unwrap(), "example.com".parse().unwrap())
}

fn read(source: &str) -> Result<(Blueprint, Report), Report> {
    markers::read(
        &[SourceFile::new("src/webhooks/check.rs", source)],
        &settings(),
    )
}

#[track_caller]
fn blueprint(source: &str) -> Blueprint {
    read(source).unwrap_or_else(|report| panic!("{report}")).0
}

/// An untyped handler under `markers`, mutating if the first of them is.
fn handler(markers: &[&str]) -> String {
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
fn marker_with(arguments: &str) -> String {
    format!("{MARKER},{arguments}")
}
