use std::sync::{Arc, RwLock};

use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

use super::KeyPair;

/// The pair that new connections are served. Swapping it leaves open connections alone.
#[derive(Debug, Default)]
pub(crate) struct CertificateStore(RwLock<Option<KeyPair>>);

impl CertificateStore {
    pub(crate) fn set(&self, pair: KeyPair) {
        tracing::info!(expires = %pair.not_after, "serving a new certificate");
        *self.0.write().expect("no holder panics") = Some(pair);
    }

    pub(crate) fn current(&self) -> Option<KeyPair> {
        self.0.read().expect("no holder panics").clone()
    }

    /// Why a handshake would fail now, if it would.
    pub(crate) fn obstacle(&self) -> Option<&'static str> {
        match self.current() {
            None => Some("no certificate yet"),
            Some(pair) => pair.has_expired().then_some("the certificate has expired"),
        }
    }
}

impl ResolvesServerCert for CertificateStore {
    fn resolve(&self, _hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.current().map(|pair| pair.certified)
    }
}
