//! Makes keys and signs certificates.

use std::time::Duration;

use crate::certs::certificate::{BACKDATING, Certificate};
use anyhow::Context;
use k8s_openapi::jiff::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer,
    KeyUsagePurpose,
};

/// A certificate and its private key. It has no `Debug`, which keeps the key out of logs.
#[derive(Clone)]
pub(super) struct Identity {
    pub(super) certificate: Certificate,
    pub(super) key_pem: String,
}

/// A CA whose key is at hand.
#[derive(Clone)]
pub(super) struct Authority(pub(super) Identity);

impl Authority {
    pub(super) fn generate(now: Timestamp, lifetime: Duration) -> anyhow::Result<Self> {
        let mut parameters = parameters(Vec::new(), now, now + lifetime)?;
        // The time tells the CAs in a bundle apart.
        (parameters.distinguished_name).push(DnType::CommonName, format!("kb-rs CA {now}"));
        parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let key = rcgen::KeyPair::generate()?;
        Identity::new(parameters.self_signed(&key)?, &key).map(Self)
    }

    /// The one of `candidates` that `key_pem` belongs to.
    pub(super) fn find<'a>(
        key_pem: &str,
        mut candidates: impl Iterator<Item = &'a Certificate>,
    ) -> Option<Self> {
        let key = rcgen::KeyPair::from_pem(key_pem).ok()?;
        let certificate = candidates.find(|candidate| candidate.is_authority_with(&key))?;
        Some(Self(Identity {
            certificate: certificate.clone(),
            key_pem: key_pem.to_owned(),
        }))
    }

    pub(super) fn certificate(&self) -> &Certificate {
        &self.0.certificate
    }

    /// A serving certificate, which never outlives this CA.
    pub(super) fn issue(
        &self,
        dns_names: Vec<String>,
        now: Timestamp,
        lifetime: Duration,
    ) -> anyhow::Result<Identity> {
        let not_after = (now + lifetime).min(self.certificate().not_after);
        let mut parameters = parameters(dns_names, now, not_after)?;
        (parameters.distinguished_name).push(DnType::CommonName, "kb-rs webhook");
        parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        parameters.use_authority_key_identifier_extension = true;
        let own_key = rcgen::KeyPair::from_pem(&self.0.key_pem)?;
        let issuer = Issuer::from_ca_cert_der(&self.certificate().der, own_key)?;
        let key = rcgen::KeyPair::generate()?;
        Identity::new(parameters.signed_by(&key, &issuer)?, &key)
    }
}

impl Identity {
    fn new(certificate: rcgen::Certificate, key: &rcgen::KeyPair) -> anyhow::Result<Self> {
        Ok(Self {
            certificate: Certificate::from_der(certificate.into())
                .context("a new certificate does not parse")?,
            key_pem: key.serialize_pem(),
        })
    }
}

fn parameters(
    dns_names: Vec<String>,
    now: Timestamp,
    not_after: Timestamp,
) -> anyhow::Result<CertificateParams> {
    let date = |time: Timestamp| {
        let seconds = u64::try_from(time.as_second()).context("the clock is not set")?;
        anyhow::Ok(rcgen::date_time_ymd(1970, 1, 1) + Duration::from_secs(seconds))
    };
    let mut parameters = CertificateParams::new(dns_names)?;
    parameters.not_before = date(now - BACKDATING)?;
    parameters.not_after = date(not_after)?;
    Ok(parameters)
}
