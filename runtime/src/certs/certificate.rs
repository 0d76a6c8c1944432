use std::time::Duration;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use x509_parser::extensions::GeneralName;
use x509_parser::prelude::X509Certificate;

/// How long before its issue a certificate becomes valid, for the sake of slow clocks.
pub(super) const BACKDATING: Duration = Duration::from_hours(1);

/// An X.509 certificate that is known to parse.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Certificate {
    pub(super) der: CertificateDer<'static>,
    not_before: Timestamp,
    pub(super) not_after: Timestamp,
}

impl Certificate {
    pub(super) fn from_der(der: CertificateDer<'static>) -> Option<Self> {
        let (_, parsed) = x509_parser::parse_x509_certificate(&der).ok()?;
        Some(Self {
            not_before: Timestamp::from_second(parsed.validity().not_before.timestamp()).ok()?,
            not_after: Timestamp::from_second(parsed.validity().not_after.timestamp())
                .unwrap_or(Timestamp::MAX),
            der,
        })
    }

    /// The certificates in `pem`, up to any damage.
    pub(super) fn all_in(pem: &[u8]) -> impl Iterator<Item = Self> {
        CertificateDer::pem_slice_iter(pem)
            .map_while(Result::ok)
            .filter_map(Self::from_der)
    }

    pub(super) fn to_pem(&self) -> String {
        let config = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
        pem::encode_config(&pem::Pem::new("CERTIFICATE", &*self.der), config)
    }

    pub(super) fn is_valid_at(&self, now: Timestamp) -> bool {
        (self.not_before..=self.not_after).contains(&now)
    }

    fn lifetime(&self) -> SignedDuration {
        self.not_after.duration_since(self.not_before + BACKDATING)
    }

    /// Whether two thirds of its life are over. That it is its own life, and not the configured
    /// one, lets replicas with different settings agree.
    pub(super) fn is_ageing(&self, now: Timestamp) -> bool {
        self.not_after.duration_since(now) <= self.lifetime() / 3
    }

    pub(super) fn lasts_longer_than(&self, lifetime: Duration) -> bool {
        self.lifetime().as_secs_f64() > lifetime.as_secs_f64().ceil()
    }

    pub(super) fn is_signed_by(&self, issuer: &Self) -> bool {
        (self.parsed())
            .verify_signature(Some(issuer.parsed().public_key()))
            .is_ok()
    }

    pub(super) fn is_authority_with(&self, key: &rcgen::KeyPair) -> bool {
        let parsed = self.parsed();
        parsed.is_ca() && *parsed.public_key().subject_public_key.data == *key.public_key_raw()
    }

    pub(super) fn dns_names(&self) -> Vec<String> {
        let parsed = self.parsed();
        let extension = parsed.subject_alternative_name().ok().flatten();
        (extension.iter())
            .flat_map(|extension| &extension.value.general_names)
            .filter_map(|name| match name {
                GeneralName::DNSName(name) => Some((*name).to_owned()),
                _ => None,
            })
            .collect()
    }

    fn parsed(&self) -> X509Certificate<'_> {
        let parsed = x509_parser::parse_x509_certificate(&self.der);
        parsed.expect("it parsed when it was made").1
    }
}
