//! A handler's first case for `kb-rs test`.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::{samples, templates};
use crate::model::catalogue::Resource;
use crate::model::rule::{Operation, Rule};
use crate::model::settings::Settings;
use crate::model::stub::{Identity, Stub};
use crate::simulate::apiserver::Form;
use crate::{cases, yaml};

/// The file with the cases of the handler in `handler_file`.
pub fn path(handler_file: &str) -> String {
    let module = Path::new(handler_file).file_stem().unwrap_or_default();
    format!("{}/{}.yaml", cases::FOLDER, module.display())
}

/// The text of that file. `sample` is the path and text of the project's own sample of the kind.
pub fn render(stub: &Stub, settings: &Settings, sample: Option<(&str, &str)>) -> Result<String> {
    let webhook = stub.identity.webhook_name(settings);
    let request = samples::request_for(&stub.identity, &stub.rules);
    // With no verdict, the case still holds once the handler has a rule.
    render_case(request, &webhook, sample, json!({"called": [webhook]}))
}

/// The same for a handler that is yet to be ported from Go. It denies everything, so its case fails.
/// There is none if `rules` name no kind that is known.
pub fn render_unported(
    identity: &Identity,
    rules: &[Rule],
    webhook: &str,
) -> Result<Option<String>> {
    let request = samples::request_for(identity, rules);
    let expect = json!({"called": [webhook], "allowed": true});
    (rules.iter().any(|rule| rule.names(request.0)))
        .then(|| render_case(request, webhook, None, expect))
        .transpose()
}

fn render_case(
    (resource, operation): (&Resource, Operation),
    webhook: &str,
    sample: Option<(&str, &str)>,
    expect: Value,
) -> Result<String> {
    let sample = sample.filter(|_| *resource.kind == resource.object_kind);
    // Where the defaults are unknown, only a request that is already made can be tried.
    let form = Form::built_in(&resource.object_api_version, &resource.object_kind);
    let is_known = sample.is_some() || form.is_some();
    let is_review = resource.subresource.is_some() || !is_known;
    let object = match sample {
        _ if is_review => {
            let own = sample.and_then(|(_, text)| yaml::parse_all(text).ok()?.into_iter().next());
            let object = own.unwrap_or_else(|| samples::of(resource));
            review(resource, operation, &object)
        }
        Some((path, _)) => format!("../../{path}").into(),
        None => samples::of(resource),
    };

    let mut case = json!({"name": "the handler answers", "only": [webhook], "wholeCluster": true});
    if !is_review && matches!(operation, Operation::Update | Operation::Delete) {
        case["operation"] = operation.to_string().to_lowercase().into();
    }
    case["object"] = object;
    let has_verdict = expect["allowed"] == true;
    case["expect"] = expect;
    let context = json!({
        "schema": cases::SCHEMA_PATH,
        "isReview": is_review,
        "hasVerdict": has_verdict,
        "case": yaml::write(&case)?,
    });
    templates::render("tests/cases/{handler}.yaml", &context)
}

fn review(resource: &Resource, operation: Operation, object: &Value) -> Value {
    let api_version = &*resource.object_api_version;
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let mut request = json!({
        "uid": "sample",
        "operation": if operation == Operation::All { Operation::Create } else { operation },
        "kind": {"group": group, "version": version, "kind": resource.object_kind},
        "resource": {"group": &*resource.group, "version": &*resource.version, "resource": &*resource.plural},
        "name": object["metadata"]["name"].as_str().unwrap_or("sample"),
        "userInfo": {"username": "alice"},
    });
    if let Some(subresource) = &resource.subresource {
        request["subResource"] = json!(subresource);
    }
    if resource.namespaced {
        request["namespace"] = "default".into();
    }
    if operation != Operation::Delete {
        request["object"] = object.clone();
    }
    if matches!(operation, Operation::Update | Operation::Delete) {
        request["oldObject"] = object.clone();
    }
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
}
