use std::sync::Arc;

use anyhow::{Context, anyhow};
use k8s_openapi::jiff::Timestamp;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use super::certificate::Certificate;

/// Named, because rustls panics when it has to choose and a project enables a second provider.
#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds far faster"
)]
pub(crate) fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// A certificate chain and the private key that belongs to it.
#[derive(Clone, Debug)]
pub(crate) struct KeyPair {
    pub(crate) certified: Arc<CertifiedKey>,
    pub(crate) not_after: Timestamp,
}

impl KeyPair {
    /// Takes a PKCS #8, PKCS #1 or SEC 1 key. Other sections and text around them are ignored.
    pub(crate) fn from_pem(chain: &[u8], key: &[u8]) -> anyhow::Result<Self> {
        let chain: Vec<_> = CertificateDer::pem_slice_iter(chain)
            .collect::<Result<_, _>>()
            .map_err(|_| anyhow!("the certificate is not valid PEM"))?;
        // The parser's error is dropped because it can quote a line of the key.
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|_| anyhow!("found no unencrypted private key in PEM form"))?;
        let leaf = chain.first().context("found no certificate in PEM form")?;
        let leaf = Certificate::from_der(leaf.clone()).context("the certificate is not X.509")?;
        let certified = CertifiedKey::from_der(chain, key, &provider())
            .context("the key does not match the certificate")?;
        Ok(Self {
            certified: Arc::new(certified),
            not_after: leaf.not_after,
        })
    }

    /// By the wall clock, which unlike a timer keeps going while a machine is suspended.
    pub(crate) fn has_expired(&self) -> bool {
        self.not_after < Timestamp::now()
    }
}
