//! Puts the server together, and runs it from start-up to draining.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use anyhow::ensure;
use tokio::runtime::Handle;

use super::options::Options;
use crate::admission::{Bundle, Route};
use crate::certs::{CertificateStore, Source};
use crate::client::lazy_client;
#[cfg(feature = "conversion")]
use crate::conversion::{Converter, Declare};
use crate::handler::{NewState, Startup};
use crate::policy::{self, PolicyStore};
use crate::readiness::Readiness;
use crate::routes::Definition;
use crate::server::{self, Connections, DroppedLines, Endpoints, Health, Metrics, Probe, Signals};

/// What a project gives the server.
pub(super) struct Webhooks {
    pub(super) admission: Vec<Route>,
    pub(super) bundles: Vec<Bundle>,
    #[cfg(feature = "conversion")]
    pub(super) conversions: Vec<Declare>,
    pub(super) definitions: Vec<Definition>,
    pub(super) description: &'static str,
    pub(super) policy: Arc<PolicyStore>,
    pub(super) new_state: NewState,
}

/// Serves until a signal asks it to stop and the calls in flight have been answered. Probes and
/// metrics are served by the runtime `probes`.
pub(super) async fn serve(
    options: Options,
    webhooks: Webhooks,
    probes: &Handle,
    dropped_lines: &DroppedLines,
) -> anyhow::Result<()> {
    let mut signals = Signals::listen()?;
    let readiness = Readiness::default();
    let starting = readiness.hold("starting");

    #[cfg(feature = "conversion")]
    let converter = Converter::start(webhooks.conversions)?;
    #[cfg(feature = "conversion")]
    let converted = converter
        .as_ref()
        .map(Converter::crd_names)
        .unwrap_or_default();
    #[cfg(not(feature = "conversion"))]
    let converted = [];
    let source = options.certificate_source(&converted)?;
    let client = lazy_client(options.cluster.clone(), matches!(source, Source::Throwaway));
    let only_address = only_address(&source, &options)?;
    let certificates = Arc::new(CertificateStore::default());
    source.start(client.clone(), Arc::clone(&certificates))?;

    let metrics = Arc::new(Metrics::new(Arc::clone(&certificates), dropped_lines));
    if let Some(path) = options.policy.clone() {
        policy::follow(
            path,
            webhooks.policy,
            &readiness,
            metrics.policy_is_bad.clone(),
        )?;
    }
    let endpoints = Endpoints::new(
        webhooks.admission,
        webhooks.bundles,
        &metrics,
        options.log_decisions,
        options.registered_paths.clone().unwrap_or_default(),
    );
    #[cfg(feature = "conversion")]
    let endpoints = endpoints.converting(converter, &metrics);
    let endpoints = Arc::new(endpoints);
    let _lacking_a_path = endpoints.obstacle().map(|reason| {
        tracing::error!(reason, "this replica will never be ready");
        readiness.hold(reason)
    });
    let acceptor = server::acceptor(
        Arc::clone(&certificates),
        options.webhook_client_ca.as_deref(),
    )?;
    let listener = server::bind(
        options.webhook_bind_address.or(only_address),
        options.webhook_port,
        "webhooks",
    )?;
    let connections = Connections::new(options.max_connections.get());
    let accepting = tokio::spawn(server::accept(
        listener,
        acceptor,
        Arc::clone(&endpoints),
        Arc::clone(&connections),
    ));

    let health = Health {
        liveness: server::Liveness::of(Handle::current()),
        readiness: readiness.clone(),
        certificates,
    };
    Probe::Health(health.clone()).serve(
        &options.health_probe_bind_address,
        only_address,
        probes,
    )?;
    Probe::Metrics(health, metrics).serve(&options.metrics_bind_address, only_address, probes)?;

    // Everything is listening by now, so a slow `State::new` does not fail the liveness probe.
    tokio::select! {
        state = webhooks.new_state.build(Startup::new(client, readiness.clone())) => endpoints.set_state(state?),
        _ = signals.next() => return Ok(()),
    }
    drop(starting);
    tracing::info!("started");

    let delay = signals.next().await.delay(options.shutdown_delay);
    let _stopping = readiness.hold("shutting down");
    tokio::select! {
        () = server::drain(delay, accepting, &connections) => tracing::info!("stopped"),
        _ = signals.next() => tracing::warn!("stopped at once by a second signal"),
    }
    Ok(())
}

/// The one address to listen on in place of all of them, if there is one.
fn only_address(source: &Source, options: &Options) -> anyhow::Result<Option<IpAddr>> {
    if !matches!(source, Source::Throwaway) {
        return Ok(None);
    }
    ensure!(
        options
            .webhook_bind_address
            .is_none_or(|address| address.is_loopback()),
        "a throw-away certificate is served on loopback only; give --webhook-cert-path to listen elsewhere"
    );
    tracing::warn!("no certificate was given, so serving a throw-away one, on loopback only");
    Ok(Some(Ipv4Addr::LOCALHOST.into()))
}
