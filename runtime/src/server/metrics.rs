//! Prometheus metrics. Of a request, labels hold only its operation and a bounded number of kinds.

use std::sync::{Arc, RwLock};
use std::time::Duration;

use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::certs::CertificateStore;
use crate::handler::Operation;

/// A webhook for `*` may be sent any number of kinds. Those after these count as `other`.
const MOST_KINDS: usize = 32;

const LATENCY_BUCKETS: [f64; 16] = [
    0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5,
    5.0, 10.0,
];

type Labels<const N: usize> = [(&'static str, &'static str); N];

type Decisions = Family<[(&'static str, String); 4], Counter>;

/// How many lines were left out of the log.
#[derive(Clone, Default)]
pub(crate) struct DroppedLines {
    /// By the rate limit.
    pub(crate) repeated: Counter,
    /// Because standard error was not being read.
    pub(crate) unwritten: Counter,
}

pub(crate) struct Metrics {
    registry: Registry,
    requests: Family<Labels<2>, Counter>,
    decisions: Decisions,
    /// 1 while the policy file cannot be used.
    pub(crate) policy_is_bad: Gauge,
    latency: Family<Labels<1>, Histogram, fn() -> Histogram>,
    in_flight: Family<Labels<1>, Gauge>,
    dropped_fields: Family<Labels<1>, Counter>,
    /// A family, so that it has no sample until there is a certificate.
    certificate_expiry: Family<Labels<1>, Gauge>,
    ready: Gauge,
    certificates: Arc<CertificateStore>,
}

impl Metrics {
    pub(crate) fn new(certificates: Arc<CertificateStore>, dropped_lines: &DroppedLines) -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("kb_webhook"),
            requests: Family::default(),
            decisions: Family::default(),
            policy_is_bad: Gauge::default(),
            latency: Family::new_with_constructor(|| Histogram::new(LATENCY_BUCKETS)),
            in_flight: Family::default(),
            dropped_fields: Family::default(),
            certificate_expiry: Family::default(),
            ready: Gauge::default(),
            certificates,
        };
        let registry = &mut metrics.registry;
        registry.register(
            "requests",
            "Calls answered, by outcome",
            metrics.requests.clone(),
        );
        registry.register(
            "decisions",
            "Reviews answered, by outcome, kind and operation",
            metrics.decisions.clone(),
        );
        registry.register(
            "policy_error",
            "1 while the policy file cannot be used, and the last good one applies",
            metrics.policy_is_bad.clone(),
        );
        registry.register(
            "request_duration_seconds",
            "Time from a call's headers to its reply",
            metrics.latency.clone(),
        );
        registry.register(
            "requests_in_flight",
            "Calls being answered",
            metrics.in_flight.clone(),
        );
        registry.register(
            "conversion_dropped_fields",
            "Fields that were not valid, did not fit in the annotations, or were unknown",
            metrics.dropped_fields.clone(),
        );
        registry.register(
            "certificate_expiry_timestamp_seconds",
            "When the certificate expires, in Unix time",
            metrics.certificate_expiry.clone(),
        );
        registry.register(
            "ready",
            "1 if /readyz passes, or else 0",
            metrics.ready.clone(),
        );
        registry.register(
            "log_lines_repeated",
            "Log lines dropped by the rate limit",
            dropped_lines.repeated.clone(),
        );
        registry.register(
            "log_lines_unwritten",
            "Log lines dropped because standard error was not being read",
            dropped_lines.unwritten.clone(),
        );
        metrics
    }

    /// Creates a path's series at zero, so that `rate()` sees its first failure.
    pub(super) fn for_path(&self, path: &'static str, outcomes: &[&'static str]) -> PathMetrics {
        let webhook = ("webhook", path);
        let counter = |&outcome: &&'static str| {
            let labels = [webhook, ("outcome", outcome)];
            (outcome, self.requests.get_or_create_owned(&labels))
        };
        PathMetrics {
            path,
            decisions: self.decisions.clone(),
            seen: RwLock::default(),
            requests: outcomes.iter().map(counter).collect(),
            latency: self.latency.get_or_create_owned(&[webhook]),
            in_flight: self.in_flight.get_or_create_owned(&[webhook]),
        }
    }

    #[cfg(feature = "conversion")]
    pub(super) fn dropped_fields(&self, path: &'static str) -> Counter {
        self.dropped_fields
            .get_or_create_owned(&[("webhook", path)])
    }

    /// In the OpenMetrics text format.
    pub(super) fn render(&self, is_ready: bool) -> String {
        self.ready.set(is_ready.into());
        if let Some(pair) = self.certificates.current() {
            self.certificate_expiry
                .get_or_create(&[("certificate", "serving")])
                .set(pair.not_after.as_second());
        }
        let mut page = String::new();
        text::encode(&mut page, &self.registry).expect("writing to a string succeeds");
        page
    }
}

/// A kind, and its series so far, each after its outcome and operation.
type KindSeries = (String, Vec<((&'static str, Operation), Counter)>);

pub(super) struct PathMetrics {
    path: &'static str,
    decisions: Decisions,
    /// Quicker to search than the family, which would need labels made for each call.
    seen: RwLock<Vec<KindSeries>>,
    /// By outcome.
    requests: Vec<(&'static str, Counter)>,
    latency: Histogram,
    in_flight: Gauge,
}

impl PathMetrics {
    /// Counts a call as in flight until the result is dropped, even if its client hangs up.
    pub(super) fn in_flight(&self) -> InFlight<'_> {
        self.in_flight.inc();
        InFlight(&self.in_flight)
    }

    pub(super) fn record_decision(&self, outcome: &'static str, kind: &str, operation: Operation) {
        let seen = self.seen.read().expect("no holder panics");
        let of = |kind: &str| seen.iter().find(|(each, _)| each == kind);
        // The encoder does not escape a label's value.
        let is_plain = || kind.len() <= 63 && kind.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let kind = if of(kind).is_some() || (seen.len() < MOST_KINDS && is_plain()) {
            kind
        } else {
            "other"
        };
        let mut series = of(kind).into_iter().flat_map(|(_, series)| series);
        if let Some((_, counter)) = series.find(|(key, _)| *key == (outcome, operation)) {
            counter.inc();
            return;
        }
        drop(seen);
        let labels = [
            ("webhook", self.path),
            ("outcome", outcome),
            ("kind", kind),
            ("operation", operation.as_str()),
        ];
        let counter = self
            .decisions
            .get_or_create_owned(&labels.map(|(name, value)| (name, value.into())));
        counter.inc();
        let (mut seen, series) = (
            self.seen.write().expect("no holder panics"),
            ((outcome, operation), counter),
        );
        match seen.iter_mut().find(|(each, _)| each == kind) {
            Some((_, all)) => all.push(series),
            None => seen.push((kind.into(), vec![series])),
        }
    }

    pub(super) fn record(&self, outcome: &str, latency: Duration) {
        let found = self.requests.iter().find(|(each, _)| *each == outcome);
        found.expect("each outcome is declared").1.inc();
        self.latency.observe(latency.as_secs_f64());
    }
}

pub(super) struct InFlight<'a>(&'a Gauge);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.dec();
    }
}
