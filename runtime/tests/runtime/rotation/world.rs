//! A cluster with a clock of its own, in which real certificates are issued and verified.

use std::collections::VecDeque;
use std::time::Duration;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use rustls::RootCertStore;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, UnixTime};

use crate::certs::pair::provider;
use crate::certs::rotation::contents::Data;
use crate::certs::rotation::step::RotationStep;
use crate::certs::rotation::{Contents, Lifetimes, Replica, Sighting};

pub const NAME: &str = "hooks.system.svc";
pub const TICKS_PER_SECOND: u32 = 4;
const TICK: Duration = Duration::from_millis(250);
/// How long the API server takes to use a bundle.
const API_SERVER_LAG: usize = 2;

pub struct Pod {
    replica: Replica,
    dns_name: &'static str,
    pub served: Option<CertificateDer<'static>>,
    pub clock_error: SignedDuration,
}

impl Pod {
    pub fn new(dns_name: &'static str, serving_seconds: u64, ca_seconds: u64) -> Self {
        let lifetimes = Lifetimes::new(
            Duration::from_secs(serving_seconds),
            Duration::from_secs(ca_seconds),
        );
        Self {
            replica: Replica::new(dns_name.into(), lifetimes.unwrap()),
            dns_name,
            served: None,
            clock_error: SignedDuration::ZERO,
        }
    }
}

pub struct World {
    pub now: Timestamp,
    uptime: Duration,
    pub secret: Data,
    /// The `caBundle` of the one target, if it exists.
    pub target: Option<String>,
    pub refuses_injection: bool,
    /// What the target held at each recent tick, oldest first.
    history: VecDeque<String>,
    pub pods: Vec<Pod>,
    pub steps: Vec<RotationStep>,
}

impl World {
    pub fn new(pods: impl IntoIterator<Item = Pod>) -> Self {
        Self {
            now: "2030-01-01T00:00:00Z".parse().unwrap(),
            uptime: Duration::ZERO,
            secret: Data::new(),
            target: Some(String::new()),
            refuses_injection: false,
            history: vec![String::new(); API_SERVER_LAG].into(),
            pods: pods.into_iter().collect(),
            steps: Vec::new(),
        }
    }

    /// Lets time pass, and gives a turn to each Pod that `is_awake`.
    pub fn tick(&mut self, mut is_awake: impl FnMut(usize) -> bool) {
        self.now += TICK;
        self.uptime += TICK;
        for index in (0..self.pods.len()).filter(|&index| is_awake(index)) {
            self.reconcile(index);
        }
        self.history
            .push_back(self.target.clone().unwrap_or_default());
        self.history.pop_front();
    }

    pub fn run(&mut self, seconds: u32) {
        (0..seconds * TICKS_PER_SECOND).for_each(|_| self.tick(|_| true));
    }

    #[track_caller]
    pub fn run_without_failure(&mut self, seconds: u32) {
        for _ in 0..seconds * TICKS_PER_SECOND {
            self.tick(|_| true);
            self.assert_calls_succeed();
        }
    }

    fn reconcile(&mut self, index: usize) {
        let pod = &mut self.pods[index];
        let sighting = Sighting {
            now: self.now + pod.clock_error,
            uptime: self.uptime,
            bundles: self
                .target
                .iter()
                .map(|bundle| bundle.clone().into())
                .collect(),
            is_complete: true,
        };
        let contents = Contents::read(&self.secret, sighting.now);
        if let Some(pair) = contents.key_pair_for(pod.dns_name) {
            pod.served = Some(pair.certified.cert[0].clone());
        }
        if let Some((step, next)) = pod.replica.propose(&contents, &sighting).unwrap() {
            next.write(&mut self.secret);
            self.steps.push(step);
        } else if let (Some(target), false) = (&mut self.target, self.refuses_injection) {
            *target = contents.bundle();
        }
    }

    /// Shakes hands with each Pod that has a certificate, and there must be one.
    #[track_caller]
    pub fn assert_calls_succeed(&self) {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(
            CertificateDer::pem_slice_iter(self.history[0].as_bytes()).flatten(),
        );
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider().into());
        let verifier = verifier.build().unwrap();
        let now = UnixTime::since_unix_epoch(self.now.as_duration().unsigned_abs());
        assert!(
            self.pods.iter().any(|pod| pod.served.is_some()),
            "no Pod is ready"
        );
        for pod in &self.pods {
            let Some(served) = &pod.served else { continue };
            let name = pod.dns_name.try_into().unwrap();
            if let Err(error) = verifier.verify_server_cert(served, &[], &name, &[], now) {
                panic!(
                    "a call failed at {} after {:?}: {error}",
                    self.now, self.steps
                );
            }
        }
    }

    pub fn count(&self, step: RotationStep) -> usize {
        self.steps.iter().filter(|taken| **taken == step).count()
    }

    pub fn trusted_cas(&self) -> usize {
        CertificateDer::pem_slice_iter(&self.secret["ca.crt"].0).count()
    }
}
