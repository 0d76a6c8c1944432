//! What `PROJECT` holds.

use std::fmt;
use std::num::NonZeroU16;
use std::str::FromStr;

use anyhow::{Error, Result, ensure};
use serde::{Deserialize, Serialize};

use super::names::{Domain, FolderPath, Label, ProjectName, Repo};
use super::rule::keyword;
use super::runtime::RuntimeSource;
use super::webhook::NAMESPACE_PLACEHOLDER;

/// The version of `PROJECT` and `.kb-rs/` that this release writes.
pub const FORMAT_VERSION: u32 = 2;

keyword!(
    /// Where the serving certificate comes from.
    Certs, "a source of certificates", {
        /// The replicas issue and renew it themselves.
        SelfManaged = "self",
        /// cert-manager does.
        CertManager = "cert-manager",
        /// The user supplies a Secret and a bundle.
        Provided = "provided",
    }
);

/// A project's settings. Webhooks are not among them: their markers list them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Settings {
    /// See [`FORMAT_VERSION`].
    pub format_version: u32,
    /// The kb-rs whose templates and runtime the project has.
    pub cli_version: semver::Version,
    /// Names the package, the binary and the Kubernetes objects.
    pub project_name: ProjectName,
    /// Ends the project's own groups and its webhooks' names.
    pub domain: Domain,
    /// Where the source lives.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repo: Option<Repo>,
    /// Where the serving certificate comes from.
    pub certs: Certs,
    /// Whether there is a Helm chart.
    pub helm: bool,
    /// What the server listens on.
    pub ports: Ports,
    /// Whether Pods use their node's network.
    pub host_network: bool,
    /// Namespaces that webhooks on built-in kinds skip, besides the project's own.
    pub exempt_namespaces: Vec<Label>,
    /// Where the runtime comes from.
    #[serde(default, skip_serializing_if = "RuntimeSource::is_copy")]
    pub runtime: RuntimeSource,
    /// The project's folder within the image's build context, when that must hold other crates too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image_context_path: Option<FolderPath>,
}

/// The server's three ports.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ports {
    /// Reviews, over TLS.
    pub webhook: NonZeroU16,
    /// `/healthz` and `/readyz`.
    pub health: NonZeroU16,
    /// `/metrics`.
    pub metrics: NonZeroU16,
}

/// Where a project is installed.
#[derive(Clone, Debug)]
pub struct Placement {
    /// The namespace.
    pub namespace: String,
    /// What starts each object's name, with its dash.
    pub prefix: String,
}

impl Placement {
    /// The names that markers use, and that kustomize replaces.
    pub fn placeholders() -> Self {
        Self {
            namespace: NAMESPACE_PLACEHOLDER.to_owned(),
            prefix: String::new(),
        }
    }
}

impl Settings {
    /// The settings of `kb-rs init` with no other flags.
    pub fn new(project_name: ProjectName, domain: Domain) -> Self {
        let port = |number| NonZeroU16::new(number).expect("not zero");
        Self {
            format_version: FORMAT_VERSION,
            cli_version: crate::VERSION.parse().expect("cargo checks the version"),
            project_name,
            domain,
            repo: None,
            certs: Certs::SelfManaged,
            helm: false,
            ports: Ports {
                webhook: port(9443),
                health: port(8081),
                metrics: port(8080),
            },
            host_network: false,
            runtime: RuntimeSource::Copy,
            image_context_path: None,
            exempt_namespaces: ["kube-system", "kube-node-lease"]
                .map(|name| name.parse().expect("a valid name"))
                .into(),
        }
    }

    /// The namespace that `config/default` installs into.
    pub fn namespace(&self) -> String {
        format!("{}-system", self.project_name)
    }

    /// Where `config/default` installs the project until its owner edits that.
    pub fn placement(&self) -> Placement {
        Placement {
            namespace: self.namespace(),
            prefix: format!("{}-", self.project_name),
        }
    }

    /// Refuses settings whose Pods could not start.
    pub fn validate(&self) -> Result<()> {
        let Ports {
            webhook,
            health,
            metrics,
        } = self.ports;
        ensure!(
            webhook != health && webhook != metrics && health != metrics,
            "the webhook, health and metrics ports must differ, but are {webhook}, {health} and \
             {metrics}"
        );
        let lowest = webhook.min(health).min(metrics);
        ensure!(
            lowest.get() >= 1024,
            "the server does not run as root, so it cannot listen on port {lowest}; use 1024 or \
             above"
        );
        ensure!(
            self.project_name.len() + self.domain.len() <= 200,
            "the project name and domain leave no room in a webhook's name of 253 characters; \
             keep them within 200 together"
        );
        Ok(())
    }

    /// What is allowed, but probably unwise.
    pub fn warnings(&self) -> Vec<&'static str> {
        let mut warnings = Vec::new();
        if !self
            .exempt_namespaces
            .iter()
            .any(|name| **name == *"kube-system")
        {
            warnings.push("kube-system is not exempt, so a webhook that is down can keep the cluster's own Pods from starting; list it in --exempt-namespaces unless you mean that");
        }
        if self.host_network {
            warnings.push(
                "host networking needs all three ports free on each node, and a namespace at the \
                 `privileged` Pod Security level",
            );
            if [self.ports.webhook, self.ports.health, self.ports.metrics]
                .iter()
                .any(|port| port.get() == 10250)
            {
                warnings.push(
                    "the kubelet already listens on port 10250 of every node, so these Pods will \
                     not start; choose another port",
                );
            }
        }
        warnings
    }
}
