//! The flags for self-managed certificates.

use std::time::Duration;

use anyhow::Context;
use clap::Args;

use super::options::duration;
use crate::certs::managed::{Service, Settings, Target};
use crate::certs::rotation::Lifetimes;

#[derive(Args)]
#[command(next_help_heading = "Self-managed certificates")]
pub(crate) struct CertificateOptions {
    /// Issue and renew certificates, sharing them through this existing Secret. Ignored with
    /// --webhook-cert-path
    #[arg(long, env = "KB_CERT_SECRET", value_name = "NAME")]
    cert_secret: Option<String>,

    /// The Service through which API servers call
    #[arg(long, env = "KB_SERVICE", value_name = "NAME")]
    service: Option<String>,

    /// The namespace of the Secret and the Service
    #[arg(long, env = "POD_NAMESPACE", value_name = "NAME")]
    namespace: Option<String>,

    /// The MutatingWebhookConfiguration whose caBundle to keep right
    #[arg(long, env = "KB_MUTATING_CONFIGURATION", value_name = "NAME")]
    mutating_configuration: Option<String>,

    /// The ValidatingWebhookConfiguration whose caBundle to keep right
    #[arg(long, env = "KB_VALIDATING_CONFIGURATION", value_name = "NAME")]
    validating_configuration: Option<String>,

    /// How long a serving certificate lasts
    #[arg(long, env = "KB_CERT_LIFETIME", value_name = "DURATION")]
    #[arg(default_value = "2160h", value_parser = duration)]
    cert_lifetime: Duration,

    /// How long a CA lasts: at least twice --cert-lifetime
    #[arg(long, env = "KB_CA_LIFETIME", value_name = "DURATION")]
    #[arg(default_value = "87600h", value_parser = duration)]
    ca_lifetime: Duration,
}

impl CertificateOptions {
    /// `None` unless a Secret is named. `definitions` are the CRDs that this server converts.
    pub(super) fn settings(&self, definitions: &[&str]) -> anyhow::Result<Option<Settings>> {
        let Some(secret) = given(&self.cert_secret) else {
            return Ok(None);
        };
        let name = given(&self.service).context("--cert-secret needs --service")?;
        let namespace = given(&self.namespace).context("--cert-secret needs --namespace")?;
        let targets = (definitions.iter().copied().map(Target::definition))
            .chain(given(&self.mutating_configuration).map(Target::mutating))
            .chain(given(&self.validating_configuration).map(Target::validating));
        Ok(Some(Settings {
            secret: secret.into(),
            service: Service {
                name: name.into(),
                namespace: namespace.into(),
            },
            targets: targets.collect(),
            lifetimes: Lifetimes::new(self.cert_lifetime, self.ca_lifetime)?,
        }))
    }
}

/// An empty environment variable counts as unset.
fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().filter(|value| !value.is_empty())
}
