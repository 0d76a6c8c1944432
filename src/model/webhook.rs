//! A webhook as `admissionregistration.k8s.io/v1` spells it.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Error, Result};
use serde::{Deserialize, Serialize};

use super::rule::{Rule, keyword};
use super::selector::Selector;

/// The Service that markers name by default; kustomize and Helm put the real name in.
pub const SERVICE_PLACEHOLDER: &str = "webhook-service";

/// The namespace that markers name by default; kustomize and Helm put the real one in.
pub const NAMESPACE_PLACEHOLDER: &str = "system";

keyword!(
    /// When a webhook runs: every mutator comes before every validator.
    Phase, "a phase", {
        /// May change the object.
        Mutating = "mutating",
        /// May only allow or deny.
        Validating = "validating",
    }
);

impl Phase {
    /// The word that starts a path, and names the handler.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Mutating => "mutate",
            Self::Validating => "validate",
        }
    }

    /// The kind of the object that registers such webhooks.
    pub fn configuration_kind(self) -> &'static str {
        match self {
            Self::Mutating => "MutatingWebhookConfiguration",
            Self::Validating => "ValidatingWebhookConfiguration",
        }
    }
}

keyword!(
    /// What the API server does when a call fails.
    FailurePolicy, "a failure policy", {
        /// Refuses the request.
        Fail = "Fail",
        /// Carries on without the webhook.
        Ignore = "Ignore",
    }
);

keyword!(
    /// Whether a rule also takes other versions of its resource.
    MatchPolicy, "a match policy", {
        /// Only the versions listed.
        Exact = "Exact",
        /// Any version, converted to a listed one.
        Equivalent = "Equivalent",
    }
);

keyword!(
    /// Whether calling the webhook changes anything else.
    SideEffects, "a class of side effects", {
        /// Never.
        None = "None",
        /// Not in a dry run.
        NoneOnDryRun = "NoneOnDryRun",
    }
);

keyword!(
    /// Whether a mutator runs again after a later one changes the object.
    ReinvocationPolicy, "a reinvocation policy", {
        /// It runs once.
        Never = "Never",
        /// It may run a second time.
        IfNeeded = "IfNeeded",
    }
);

keyword!(
    /// What a validator's denial does.
    Enforcement, "an enforcement", {
        /// Refuses the request.
        Deny = "deny",
        /// Becomes a warning, and the webhook fails open.
        Warn = "warn",
    }
);

/// One entry of a configuration's `webhooks`. Unset fields take the API server's defaults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Webhook {
    /// Shown to whoever is denied; mutators run in the order of their names.
    pub name: String,
    /// The review versions that the server reads, best first.
    pub admission_review_versions: Vec<String>,
    /// Where the server is.
    pub client_config: ClientConfig,
    /// `Fail` by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure_policy: Option<FailurePolicy>,
    /// CEL expressions that must all hold.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub match_conditions: Vec<MatchCondition>,
    /// `Equivalent` by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub match_policy: Option<MatchPolicy>,
    /// Selects by the labels of the object's namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace_selector: Option<Selector>,
    /// Selects by the labels of the new or old object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object_selector: Option<Selector>,
    /// `Never` by default; for mutators only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reinvocation_policy: Option<ReinvocationPolicy>,
    /// A request must match one of these.
    pub rules: Vec<Rule>,
    /// Required by the API server.
    pub side_effects: Option<SideEffects>,
    /// 1 to 30; 10 by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<i32>,
}

impl Webhook {
    /// Whether a failed call lets the request through.
    pub fn fails_open(&self) -> bool {
        self.failure_policy == Some(FailurePolicy::Ignore)
    }

    /// Whether it runs again once a later mutator has changed the object.
    pub fn is_reinvoked(&self) -> bool {
        self.reinvocation_policy == Some(ReinvocationPolicy::IfNeeded)
    }

    /// How long the API server waits for it.
    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds.unwrap_or(10).unsigned_abs().into())
    }
}

/// How the API server reaches a webhook: by Service or by URL.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ClientConfig {
    /// Base64 of the PEM certificates to trust.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca_bundle: Option<String>,
    /// A Service in the cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service: Option<ServiceReference>,
    /// An `https` URL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

/// A path on a Service.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServiceReference {
    /// The Service's name.
    pub name: String,
    /// The Service's namespace.
    pub namespace: String,
    /// `/` by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// 443 by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<i32>,
}

/// A named CEL expression.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MatchCondition {
    /// Unique in its webhook.
    pub name: String,
    /// Must give a boolean.
    pub expression: String,
}
