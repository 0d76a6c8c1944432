//! The server's flags. Those that kubebuilder has keep its names and forms.

use std::net::IpAddr;
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, ValueEnum};
use tracing::level_filters::LevelFilter;

use super::certificate_options::CertificateOptions;
use crate::certs::Source;
use crate::client::ClusterOptions;
use crate::server::{BindAddress, RegisteredPaths};

/// Serves this project's Kubernetes webhooks.
#[derive(Parser)]
#[command(args_override_self = true)]
pub(crate) struct Options {
    /// The port for webhook calls
    #[arg(long, value_name = "PORT", default_value_t = 9443)]
    pub(crate) webhook_port: u16,

    /// The address for webhook calls [default: all, IPv4 and IPv6]
    #[arg(long, value_name = "IP")]
    pub(crate) webhook_bind_address: Option<IpAddr>,

    /// A folder with tls.crt and tls.key, reloaded as they change [default: a throw-away
    /// certificate, on loopback only]
    #[arg(long, value_name = "DIR")]
    pub(crate) webhook_cert_path: Option<PathBuf>,

    /// Take calls only from clients with a certificate from a CA in this PEM file
    #[arg(long, value_name = "FILE")]
    pub(crate) webhook_client_ca: Option<PathBuf>,

    /// The policy file, reloaded as it changes
    #[arg(long, value_name = "FILE")]
    pub(crate) policy: Option<PathBuf>,

    /// Where to serve /healthz and /readyz; 0 for nowhere
    #[arg(long, value_name = "[HOST]:PORT", default_value = ":8081")]
    pub(crate) health_probe_bind_address: BindAddress,

    /// Where to serve /metrics; 0 for nowhere
    #[arg(long, value_name = "[HOST]:PORT", default_value = "0")]
    pub(crate) metrics_bind_address: BindAddress,

    /// How long to go on taking connections after SIGTERM, while the Service forgets this replica
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = duration)]
    pub(crate) shutdown_delay: Duration,

    /// How many threads answer calls [default: one for each CPU of the container, up to 8]
    #[arg(long, value_name = "COUNT")]
    pub(crate) threads: Option<NonZero<u8>>,

    /// The memory limit that sets how much calls may hold [default: the container's, or else 512]
    #[arg(long, value_name = "MIB")]
    pub(crate) memory_limit_mib: Option<NonZero<usize>>,

    /// The most connections to the webhook port, each of which is an open file
    // With the other ports' connections, the default stays under the usual limit of 1,024 files.
    #[arg(long, value_name = "COUNT", default_value = "800")]
    pub(crate) max_connections: NonZero<usize>,

    /// How to write logs, which go to standard error [default: text on a terminal, else json]
    #[arg(long, value_name = "FORMAT")]
    pub(crate) log_format: Option<LogFormat>,

    /// The least severe logs to write: error, warn, info, debug or trace
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    pub(crate) log_level: LevelFilter,

    /// Log every decision, and not only denials and failures, with no limit on repeated lines
    #[arg(long)]
    pub(crate) log_decisions: bool,

    /// Stay unready unless these paths are served; answer /old as /new for "/old=/new" (for kb-rs deploy)
    #[arg(
        long,
        value_name = "PATHS",
        env = "KB_REGISTERED_PATHS",
        hide_env_values = true
    )]
    pub(crate) registered_paths: Option<RegisteredPaths>,

    /// Answer reviews on standard input and output, with no sockets and no cluster (for kb-rs try)
    #[arg(long)]
    pub(crate) stdio: bool,

    /// Print what is wrong with the policy on standard input, if anything (for kb-rs generate)
    #[arg(long)]
    pub(crate) check_policy: bool,

    /// Print what the markers say of the webhooks, as JSON (for kb-rs try --server)
    #[arg(long)]
    pub(crate) describe: bool,

    /// Print a CRD for each version of this project's own kinds, as JSON (for kb-rs generate)
    #[arg(long)]
    pub(crate) print_crds: bool,

    #[command(flatten)]
    pub(crate) cluster: ClusterOptions,

    #[command(flatten)]
    certificates: CertificateOptions,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum LogFormat {
    Json,
    Text,
}

impl Options {
    /// `definitions` are the CRDs that this server converts.
    pub(crate) fn certificate_source(&self, definitions: &[&str]) -> anyhow::Result<Source> {
        if let Some(folder) = &self.webhook_cert_path {
            return Ok(Source::Files(folder.clone()));
        }
        let managed = self.certificates.settings(definitions)?;
        Ok(managed.map_or(Source::Throwaway, Source::Managed))
    }
}

/// Reads a duration in Go's notation, such as `1m30s`.
pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    match text.parse::<kube::core::Duration>() {
        Ok(duration) if !duration.is_negative() => Ok(duration.into()),
        _ => Err("expected a duration such as 5s or 1m30s".into()),
    }
}
