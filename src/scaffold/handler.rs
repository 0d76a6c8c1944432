//! A handler's file: its markers, its function and its tests.

use anyhow::Result;
use serde_json::{Value, json};

use super::{MAX_WIDTH, samples, spare_if_too_wide, templates};
use crate::model::image_updates;
use crate::model::rule::{Operation, Rule, spell_verbs};
use crate::model::rust::TypePath;
use crate::model::settings::Settings;
use crate::model::stub::{Identity, Stub, Subject};
use crate::model::webhook::{Enforcement, Phase};
use crate::yaml;

const TEMPLATE: &str = "src/webhooks/{handler}.rs";

/// The text of `stub`'s file. Its tests read `sample_file`, or else hold a sample of their own.
pub fn render(stub: &Stub, settings: &Settings, sample_file: Option<&str>) -> Result<String> {
    let is_workloads = matches!(stub.identity.subject, Subject::Workloads);
    let mut markers: Vec<_> = stub
        .rules
        .iter()
        .map(|rule| marker(stub, rule, settings))
        .collect();
    markers.extend(is_workloads.then(|| "+kb-rs:workloads".to_owned()));
    markers.extend(stub.image_updates.then(|| image_updates::MARKER.to_owned()));
    markers.extend(
        (stub.enforcement == Enforcement::Warn).then(|| "+kb-rs:enforcement=warn".to_owned()),
    );
    markers.extend(stub.bundle.iter().map(|it| format!("+kb-rs:bundle={it}")));

    let context = context(&stub.identity, &stub.rules, &markers, sample_file)?;
    templates::render(TEMPLATE, &context).map(spare_if_too_wide)
}

/// A handler with these `markers`, which denies all until the Go functions in `origins` are ported.
pub fn render_unported(
    identity: &Identity,
    rules: &[Rule],
    markers: &[String],
    origins: &[String],
) -> Result<String> {
    let mut context = context(identity, rules, markers, None)?;
    // The Go code decides what an object that is being deleted may do.
    context["guardsFinalizers"] = false.into();
    super::mark_unported(&mut context, origins);
    templates::render(TEMPLATE, &context).map(spare_if_too_wide)
}

fn context(
    identity: &Identity,
    rules: &[Rule],
    markers: &[String],
    sample_file: Option<&str>,
) -> Result<Value> {
    let is_mutating = identity.phase == Phase::Mutating;
    let is_workloads = matches!(identity.subject, Subject::Workloads);
    let (variable, rust_type) = identity.parameter();
    let type_name = rust_type
        .as_ref()
        .map_or("DynamicObject".to_owned(), TypePath::local_name);

    let (resource, operation) = samples::request_for(identity, rules);
    let sees_updates = resource.subresource.is_none()
        && rules
            .iter()
            .any(|rule| rule.has_operation(Operation::Update));
    Ok(json!({
        "unported": false,
        "imports": imports(rust_type.as_ref()),
        "markers": markers,
        "function": identity.phase.verb(),
        "signature": signature(identity.phase, &variable, &type_name),
        "variable": variable,
        "mutating": is_mutating,
        "guardsFinalizers": !is_mutating && !is_workloads && sees_updates,
        "sampleFile": sample_file.filter(|_| *resource.kind == resource.object_kind),
        "sample": yaml::write(&samples::of(resource))?,
        "shaping": match &resource.subresource {
            Some(subresource) => format!(".subresource({subresource:?})"),
            None if resource.namespaced && sample_file.is_some() => ".in_namespace(\"default\")".to_owned(),
            None => String::new(),
        },
        "call": match operation {
            Operation::Update => "update(SAMPLE, SAMPLE)",
            Operation::Delete => "delete(SAMPLE)",
            Operation::Connect => "connect(SAMPLE)",
            Operation::Create | Operation::All => "create(SAMPLE)",
        },
        "patches": is_mutating && matches!(operation, Operation::Create | Operation::Update),
    }))
}

fn marker(stub: &Stub, rule: &Rule, settings: &Settings) -> String {
    format!(
        "+kubebuilder:webhook:path={},mutating={},failurePolicy={},sideEffects=None,groups={},\
         resources={},verbs={},versions={},name={},admissionReviewVersions=v1",
        stub.path,
        stub.identity.phase == Phase::Mutating,
        stub.failure_policy.to_string().to_lowercase(),
        if rule.api_groups == [""] {
            "\"\"".to_owned()
        } else {
            rule.api_groups.join(";")
        },
        rule.resources.join(";"),
        spell_verbs(&rule.operations, ";"),
        rule.api_versions.join(";"),
        stub.identity.webhook_name(settings),
    )
}

/// The `use` lines, grouped and ordered so that rustfmt has nothing to move.
fn imports(rust_type: Option<&TypePath>) -> String {
    let mut groups = [
        vec![],
        vec!["kb_runtime::prelude::*".to_owned()],
        vec!["crate::state::State".to_owned()],
    ];
    if let Some(path) = rust_type {
        let group = match path.root() {
            "k8s_openapi" => 1,
            _ if path.as_str().starts_with("kb_runtime::connect::") => 1,
            _ if path.as_str().starts_with("crate::api::") => 2,
            _ => 0,
        };
        groups[group].insert(0, path.import());
    }
    let lines = |group: &Vec<String>| {
        group
            .iter()
            .map(|path| format!("use {path};\n"))
            .collect::<String>()
    };
    groups
        .iter()
        .filter(|group| !group.is_empty())
        .map(lines)
        .collect::<Vec<_>>()
        .join("\n")
}

/// On one line if it fits, and otherwise a parameter to a line, as rustfmt has it.
fn signature(phase: Phase, variable: &str, type_name: &str) -> String {
    let reference = if phase == Phase::Mutating {
        "&mut "
    } else {
        "&"
    };
    let parameters = [
        format!("{variable}: {reference}{type_name}"),
        format!("request: &Request<{type_name}>"),
        "state: &State".to_owned(),
    ];
    let one_line = format!(
        "pub async fn {}({}) -> Verdict {{",
        phase.verb(),
        parameters.join(", ")
    );
    if one_line.len() <= MAX_WIDTH {
        one_line
    } else {
        format!(
            "pub async fn {}(\n    {},\n) -> Verdict {{",
            phase.verb(),
            parameters.join(",\n    ")
        )
    }
}
