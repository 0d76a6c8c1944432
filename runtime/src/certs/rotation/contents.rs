//! What the Secret holds. Later releases must go on reading this format.
//!
//! | Key | Holds |
//! |-|-|
//! | `ca.crt` | Every trusted CA, in PEM. This is the `caBundle`. |
//! | `ca.key` | The key of the CA that signs. |
//! | `next-ca.key` | The key of the CA that will sign once API servers trust it. |
//! | `retire-at` | When the other CAs leave `ca.crt`, in RFC 3339. |
//! | `tls.crt`, `tls.key` | The serving certificate and its key. |
//!
//! Other keys are left alone.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::jiff::Timestamp;

use super::authority::{Authority, Identity};
use crate::certs::certificate::Certificate;
use crate::certs::pair::KeyPair;

const BUNDLE: &str = "ca.crt";
const SIGNER_KEY: &str = "ca.key";
const SUCCESSOR_KEY: &str = "next-ca.key";
const RETIRE_AT: &str = "retire-at";
const SERVING_CERTIFICATE: &str = "tls.crt";
const SERVING_KEY: &str = "tls.key";

/// A Secret's `data`.
pub(crate) type Data = BTreeMap<String, ByteString>;

/// The parts of the Secret that are of use. One that is damaged or out of date is absent.
#[derive(Clone)]
pub(crate) struct Contents {
    /// Expired ones too: replicas whose clocks differ must still inject the same bundle.
    pub(super) trusted: Vec<Certificate>,
    pub(super) signer: Option<Authority>,
    pub(super) successor: Option<Authority>,
    pub(super) retire_at: Option<Timestamp>,
    pub(super) serving: Option<Identity>,
}

impl Contents {
    pub(crate) fn read(data: &Data, now: Timestamp) -> Self {
        let text = |key| {
            let value = data
                .get(key)
                .and_then(|value| str::from_utf8(&value.0).ok());
            value.unwrap_or_default()
        };
        let trusted: Vec<_> = Certificate::all_in(text(BUNDLE).as_bytes()).collect();
        let valid = || trusted.iter().filter(|ca| ca.is_valid_at(now));
        let serving = Certificate::all_in(text(SERVING_CERTIFICATE).as_bytes())
            .next()
            .filter(|leaf| leaf.is_valid_at(now) && valid().any(|ca| leaf.is_signed_by(ca)))
            .map(|certificate| Identity {
                certificate,
                key_pem: text(SERVING_KEY).to_owned(),
            });
        Self {
            signer: Authority::find(text(SIGNER_KEY), valid()),
            successor: Authority::find(text(SUCCESSOR_KEY), valid()),
            retire_at: text(RETIRE_AT).parse().ok(),
            serving: serving.filter(|serving| key_pair(serving).is_some()),
            trusted,
        }
    }

    pub(crate) fn write(&self, data: &mut Data) {
        let key_of = |ca: &Option<Authority>| ca.as_ref().map(|ca| ca.0.key_pem.clone());
        let serving = self.serving.as_ref();
        for (key, value) in [
            (BUNDLE, Some(self.bundle())),
            (SIGNER_KEY, key_of(&self.signer)),
            (SUCCESSOR_KEY, key_of(&self.successor)),
            (RETIRE_AT, self.retire_at.map(|time| format!("{time:.0}"))),
            (
                SERVING_CERTIFICATE,
                serving.map(|it| it.certificate.to_pem()),
            ),
            (SERVING_KEY, serving.map(|it| it.key_pem.clone())),
        ] {
            match value {
                Some(value) => data.insert(key.into(), ByteString(value.into())),
                None => data.remove(key),
            };
        }
    }

    /// What every target's `caBundle` should be.
    pub(crate) fn bundle(&self) -> String {
        self.trusted.iter().map(Certificate::to_pem).collect()
    }

    /// The pair to serve, if there is one for `dns_name`.
    pub(crate) fn key_pair_for(&self, dns_name: &str) -> Option<KeyPair> {
        self.serving_for(dns_name).and_then(key_pair)
    }

    pub(super) fn serving_for(&self, dns_name: &str) -> Option<&Identity> {
        (self.serving.as_ref())
            .filter(|serving| serving.certificate.dns_names().contains(&dns_name.into()))
    }

    /// Whether there is a CA to issue certificates now.
    pub(crate) fn can_sign(&self) -> bool {
        self.signer.is_some()
    }

    /// Whether the bundle has a CA that signs now or is about to.
    pub(crate) fn has_own_authority(&self) -> bool {
        self.can_sign() || self.successor.is_some()
    }

    /// Whether `ca` signs now or is about to.
    pub(super) fn has_key_of(&self, ca: &Certificate) -> bool {
        (self.signer.iter().chain(&self.successor)).any(|own| own.certificate() == ca)
    }
}

fn key_pair(serving: &Identity) -> Option<KeyPair> {
    let chain = serving.certificate.to_pem();
    KeyPair::from_pem(chain.as_bytes(), serving.key_pem.as_bytes()).ok()
}
