//! The plain HTTP ports, for the kubelet and for Prometheus.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::Full;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::runtime::Handle;

use super::connections::Connections;
use super::https::BUFFER_SIZE;
use super::listen::{self, BindAddress};
use super::liveness::Liveness;
use super::metrics::Metrics;
use crate::certs::CertificateStore;
use crate::readiness::Readiness;

const MOST_CONNECTIONS: usize = 64;
const STALLED: &str = "every thread is blocked";
const PLAIN_TEXT: &str = "text/plain; charset=utf-8";
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Clone)]
pub(crate) enum Probe {
    Health(Health),
    Metrics(Health, Arc<Metrics>),
}

/// All that decides whether this replica is alive and ready.
#[derive(Clone)]
pub(crate) struct Health {
    pub(crate) liveness: Liveness,
    pub(crate) readiness: Readiness,
    pub(crate) certificates: Arc<CertificateStore>,
}

impl Health {
    fn obstacle(&self) -> Option<String> {
        let stall = self.liveness.is_stalled().then_some(STALLED);
        let own = stall.or(self.certificates.obstacle());
        own.map(String::from).or_else(|| self.readiness.obstacles())
    }
}

impl Probe {
    /// Serves at `address` from now on. If that names no host, `only_address` stands in for it.
    pub(crate) fn serve(
        self,
        address: &BindAddress,
        only_address: Option<IpAddr>,
        runtime: &Handle,
    ) -> anyhow::Result<()> {
        // The listener too must belong to it.
        let _entered = runtime.enter();
        if let BindAddress::At { host, port } = *address {
            let purpose = match self {
                Self::Health(_) => "probes",
                Self::Metrics(..) => "metrics",
            };
            tokio::spawn(self.accept(listen::bind(host.or(only_address), port, purpose)?));
        }
        Ok(())
    }

    async fn accept(self, listener: TcpListener) {
        let connections = Connections::new(MOST_CONNECTIONS);
        loop {
            let (stream, _) = listen::next_connection(&listener).await;
            let probe = self.clone();
            let service = service_fn(move |request: Request<_>| {
                std::future::ready(Ok::<_, Infallible>(probe.respond(request.uri().path())))
            });
            let mut http = http1::Builder::new();
            http.keep_alive(false).max_buf_size(BUFFER_SIZE);
            let serving = http.serve_connection(TokioIo::new(stream), service);
            connections.spawn(|_| async { _ = serving.await });
        }
    }

    fn respond(&self, path: &str) -> Response<Full<Bytes>> {
        let (status, content_type, body) = match (self, path) {
            (Self::Health(health), "/healthz") if health.liveness.is_stalled() => (
                StatusCode::SERVICE_UNAVAILABLE,
                PLAIN_TEXT,
                format!("{STALLED}\n"),
            ),
            (Self::Health(_), "/healthz") => (StatusCode::OK, PLAIN_TEXT, "ok\n".into()),
            (Self::Health(health), "/readyz") => match health.obstacle() {
                None => (StatusCode::OK, PLAIN_TEXT, "ok\n".into()),
                Some(reason) => (
                    StatusCode::SERVICE_UNAVAILABLE,
                    PLAIN_TEXT,
                    format!("not ready: {reason}\n"),
                ),
            },
            (Self::Metrics(health, metrics), "/metrics") => (
                StatusCode::OK,
                OPEN_METRICS,
                metrics.render(health.obstacle().is_none()),
            ),
            _ => (StatusCode::NOT_FOUND, PLAIN_TEXT, "not found\n".into()),
        };
        let mut response = Response::new(Full::from(body));
        *response.status_mut() = status;
        response
            .headers_mut()
            .insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
        response
    }
}
