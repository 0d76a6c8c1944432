//! What `+kubebuilder:webhook` and `+kubebuilder:webhookconfiguration` mean to controller-gen.

use std::collections::BTreeMap;

use super::definitions::{Marker, MarkerKind};
use super::diagnostic::{Diagnostic, Report};
use super::{Scanned, patch};
use crate::model::names::is_subdomain;
use crate::model::rule::{Operation, Rule};
use crate::model::webhook::{
    ClientConfig, NAMESPACE_PLACEHOLDER, Phase, SERVICE_PLACEHOLDER, ServiceReference, SideEffects,
    Webhook,
};

/// Leaves room for the longest project name, and an overlay's prefix, within 253 characters.
const MAX_CONFIGURATION_NAME: usize = 180;

pub fn phase(marker: &Marker) -> Phase {
    if marker.text("mutating") == Some("true") {
        Phase::Mutating
    } else {
        Phase::Validating
    }
}

/// A marker's `groups`, with `core` as the empty group.
pub fn groups(marker: &Marker) -> impl Iterator<Item = String> {
    marker.texts("groups").map(|group| {
        if group == "core" {
            String::new()
        } else {
            group
        }
    })
}

/// The webhook that `marker` describes. Bad values are reported and left out, so that checks go on.
pub fn read(marker: &Marker, report: &mut Report) -> Webhook {
    let operations = marker.list("verbs").iter().map(|verb| {
        verb.text
            .parse()
            .map_err(|error| Diagnostic::error(&verb.span, error))
    });
    let mut operations: Vec<_> = operations
        .filter_map(|operation| report.keep(operation))
        .collect();
    if operations.len() < marker.list("verbs").len() {
        operations = vec![Operation::All];
    }
    for version in marker
        .list("webhookVersions")
        .iter()
        .filter(|version| version.text != "v1")
    {
        report.add(Diagnostic::error(
            &version.span,
            "Kubernetes serves webhook configurations only at v1; leave `webhookVersions` out",
        ));
    }
    let reinvocation_policy = report.keep(marker.optional("reinvocationPolicy")).flatten();
    if reinvocation_policy.is_some() && phase(marker) == Phase::Validating {
        report.add(Diagnostic::warning(
            marker.span_of("reinvocationPolicy", None),
            "only a mutator can be called a second time; leave `reinvocationPolicy` out",
        ));
    }
    let service = marker.text("path").map(|path| ServiceReference {
        name: marker
            .text("serviceName")
            .unwrap_or(SERVICE_PLACEHOLDER)
            .to_owned(),
        namespace: marker
            .text("serviceNamespace")
            .unwrap_or(NAMESPACE_PLACEHOLDER)
            .to_owned(),
        path: Some(path.to_owned()),
        port: report.keep(marker.optional("servicePort")).flatten(),
    });
    let webhook = Webhook {
        name: marker.text("name").unwrap_or_default().to_owned(),
        admission_review_versions: marker.texts("admissionReviewVersions").collect(),
        client_config: ClientConfig {
            service,
            url: marker.text("url").map(str::to_owned),
            ca_bundle: None,
        },
        failure_policy: report.keep(marker.required("failurePolicy")),
        match_policy: report.keep(marker.optional("matchPolicy")).flatten(),
        reinvocation_policy: reinvocation_policy.filter(|_| phase(marker) == Phase::Mutating),
        rules: vec![Rule {
            api_groups: groups(marker).collect(),
            api_versions: marker.texts("versions").collect(),
            operations,
            resources: marker.texts("resources").collect(),
            scope: None,
        }],
        side_effects: report
            .keep(marker.required("sideEffects"))
            .or(Some(SideEffects::None)),
        timeout_seconds: report
            .keep(marker.optional("timeoutSeconds"))
            .flatten()
            .filter(|seconds| *seconds != 0),
        ..Webhook::default()
    };
    let patched = marker.text("patch").map(|patch| {
        patch::apply(&webhook, patch)
            .map_err(|error| Diagnostic::error(marker.span_of("patch", None), error))
    });
    patched
        .and_then(|patched| report.keep(patched))
        .unwrap_or(webhook)
}

/// The names that markers give the two configurations.
pub fn configuration_names(files: &[Scanned], report: &mut Report) -> BTreeMap<Phase, String> {
    let mut markers = BTreeMap::<Phase, &Marker>::new();
    for marker in files
        .iter()
        .flat_map(|file| file.markers_of(MarkerKind::Configuration))
    {
        if let Some(first) = markers.insert(phase(marker), marker) {
            let message = format!(
                "the {} configuration is named twice; keep one of the markers",
                phase(marker)
            );
            report.add(
                Diagnostic::error(&marker.name_span, message)
                    .related(&first.name_span, "first named here"),
            );
        }
        if marker
            .text("name")
            .is_some_and(|name| !is_subdomain(name) || name.len() > MAX_CONFIGURATION_NAME)
        {
            let message = format!(
                "this is not a valid name; use at most {MAX_CONFIGURATION_NAME} lower-case \
                 letters, digits, `-` and `.`"
            );
            report.add(Diagnostic::error(marker.span_of("name", None), message));
        }
    }
    markers
        .into_iter()
        .filter_map(|(phase, marker)| Some((phase, marker.text("name")?.to_owned())))
        .collect()
}
