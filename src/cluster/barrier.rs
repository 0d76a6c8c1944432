//! Waiting until admission has caught up with the stored webhook configurations.
//!
//! The API server reports no such moment. But it reads configurations in order, so once one more
//! has taken effect, so have all before it.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::Result;
use serde_json::json;

use super::{Api, path_of, wait_until};
use crate::model::webhook::Phase;

/// Sorts first, so that the probe is refused before any of the project's mutators sees it.
const NAME: &str = "0-kb-rs-barrier";
/// In a namespace that projects exempt, for the same reason.
const PROBES: &str = "/api/v1/namespaces/kube-system/limitranges?dryRun=All";

/// Tells each barrier from the last, which may not have stopped taking effect.
static BARRIERS: AtomicUsize = AtomicUsize::new(0);

impl Api {
    /// Returns once admission has seen every change so far to webhook configurations.
    pub fn wait_for_admission(&self) -> Result<()> {
        let labels = json!({NAME: BARRIERS.fetch_add(1, Relaxed).to_string()});
        for phase in [Phase::Validating, Phase::Mutating] {
            // A condition that cannot be evaluated refuses the probe, with no call to any server.
            let missing_field = format!("kb_rs_{phase}_barrier");
            let webhook = json!({
                "name": "barrier.dev.kb-rs",
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                "clientConfig": {"service": {"name": "none", "namespace": "default"}},
                "rules": [
                    {
                        "apiGroups": [""],
                        "apiVersions": ["v1"],
                        "resources": ["limitranges"],
                        "operations": ["CREATE"],
                    },
                ],
                "objectSelector": {"matchLabels": labels},
                "matchConditions": [
                    {"name": "refuse", "expression": format!("object.{missing_field} == true")},
                ],
            });
            let configuration = json!({
                "apiVersion": "admissionregistration.k8s.io/v1",
                "kind": phase.configuration_kind(),
                "metadata": {"name": NAME},
                "webhooks": [webhook],
            });
            self.put(&configuration)?;
            let probe = json!({"metadata": {"name": NAME, "labels": labels}});
            wait_until("the API server to call the webhooks", || {
                let refusal = self.post(PROBES, &probe)?.body["message"].to_string();
                // A mutator that refuses even this keeps the probe from ever reaching validators.
                let is_cut_off = phase == Phase::Validating && refusal.contains("webhook");
                Ok(refusal.contains(&missing_field) || is_cut_off)
            })?;
            self.delete(&path_of(&configuration)?)?;
        }
        Ok(())
    }
}
