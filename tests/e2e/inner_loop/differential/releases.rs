//! Where older releases differ from the newest, which `try` follows.

use serde_json::Value;

use super::{Manifest, Trial, calls};
use crate::support::assert_contains;

/// What a release changed in objects that webhooks get: its minor version, the kinds (all, if none
/// is listed), and a part of the line that reports the difference.
const CHANGES: &[(u32, &[&str], &str)] = &[
    (
        34,
        &[],
        ".creationTimestamp: the cluster has null, and try nothing",
    ),
    (34, &["Pod"], ".topologySpreadConstraints[].labelSelector"),
    (36, &["ServiceCIDR"], "validator .object.status"),
    (37, &["CSIDriver"], ".spec.preventPodSchedulingIfMissing"),
    (
        37,
        &["CSINode"],
        ".status: the cluster has nothing, and try {}",
    ),
    (37, &["HorizontalPodAutoscaler"], ".metadata.generation"),
    (37, &["Pod"], "bject.spec.resources"),
    (37, &["ResourceSlice"], ".devices: the cluster has null"),
    (37, &["StatefulSet"], ".rollingUpdate.maxUnavailable"),
];

/// Fields that releases before this minor version know, but drop. `try` keeps them.
const SWITCHED_ON: &[(u32, &str)] = &[
    (34, "endpoints[0].hints.forNodes"),
    (34, "spec.volumeAttributesClassName"),
    (35, "POD.volumes[0].image"),
    (35, "spec.nodeAllocatableUpdatePeriodSeconds"),
    (35, "spec.behavior.scaleUp.tolerance"),
    (35, "spec.behavior.scaleDown.tolerance"),
    (36, "spec.extendedResourceName"),
    (37, "POD.volumes[0].projected.sources[0].clusterTrustBundle"),
    (37, "POD.volumes[0].projected.sources[0].podCertificate"),
];

/// What `POD` above stands for.
const POD_SPECS: [&str; 4] = [
    "spec",
    "template.spec",
    "spec.template.spec",
    "spec.jobTemplate.spec.template.spec",
];

/// Whether a release after 1.`minor` made this `difference` for the manifest `case`.
pub fn changed_after(minor: u32, case: &Value, difference: &str) -> bool {
    let kind = case["kind"].as_str().unwrap();
    let is_listed = CHANGES.iter().any(|(since, kinds, part)| {
        minor < *since && (kinds.is_empty() || kinds.contains(&kind)) && difference.contains(part)
    });
    // Only a Pod with one of these fields gets another class in 1.37.
    let has_other_class = ["/spec/resources", "/status/qosClass"]
        .iter()
        .any(|field| case.pointer(field).is_some());
    is_listed || (minor < 37 && has_other_class && difference.contains(".status.qosClass"))
}

/// The paths of the fields that were switched on after 1.`minor`.
pub fn switched_on_after(minor: u32) -> impl Iterator<Item = String> {
    let later = SWITCHED_ON.iter().filter(move |(since, _)| minor < *since);
    later.flat_map(|(_, path)| POD_SPECS.map(|spec| path.replace("POD", spec)))
}

/// Webhooks stopped getting token and access reviews in 1.37, so `try` has no verdict for one.
pub(super) fn only_older_ones_send_reviews(trial: &Trial) {
    let reviews = kb_rs::model::catalogue::BUILT_IN.iter();
    for resource in reviews.filter(|it| it.is_auth_review()) {
        let review = kb_rs::scaffold::samples::of(resource);
        let scope = ["", "/namespaces/default"][usize::from(resource.namespaced)];
        let path = format!(
            "/apis/{}{scope}/{}",
            resource.object_api_version, resource.plural
        );
        calls::take(&trial.records[0]);
        trial
            .real
            .api
            .post(&path, &review)
            .unwrap()
            .into_body()
            .unwrap();
        let is_sent = calls::take(&trial.records[0]).contains_key(&*resource.kind);
        assert_eq!(is_sent, trial.real.minor < 37, "{path}");

        let file = Manifest::of(&[review]);
        let report = trial.project.run(&format!("kb-rs try -f {file}")).exits(2);
        assert_contains(&report.stdout, "Kubernetes 1.37 and later call no webhook");
    }
}
