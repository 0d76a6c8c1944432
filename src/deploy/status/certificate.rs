//! Whether the API server, given a `caBundle`, accepts a serving certificate.

use base64::prelude::{BASE64_STANDARD, Engine};
use x509_parser::prelude::{ASN1Time, GeneralName, Pem, X509Certificate};

fn blocks(encoded: &str) -> Vec<Pem> {
    let text = BASE64_STANDARD.decode(encoded).unwrap_or_default();
    Pem::iter_from_buffer(&text).map_while(Result::ok).collect()
}

fn parse(blocks: &[Pem]) -> Vec<X509Certificate<'_>> {
    blocks.iter().flat_map(Pem::parse_x509).collect()
}

fn is_for(certificate: &X509Certificate, host: &str) -> bool {
    let names = certificate.subject_alternative_name().ok().flatten();
    let wildcard = host
        .split_once('.')
        .map(|(_, domain)| format!("*.{domain}"));
    names.iter().flat_map(|it| &it.value.general_names).any(|name| {
        matches!(name, GeneralName::DNSName(name) if name.eq_ignore_ascii_case(host) || Some(*name) == wildcard.as_deref())
    })
}

/// Until when `bundle` verifies the certificate `chain` for `host`, or why it does not. Both are
/// PEM in base64.
pub(super) fn verify(
    bundle: &str,
    chain: &str,
    host: &str,
    now: ASN1Time,
) -> Result<ASN1Time, String> {
    let (roots, chain) = (blocks(bundle), blocks(chain));
    let (roots, chain) = (parse(&roots), parse(&chain));
    let leaf = chain.first().ok_or("the Secret holds no certificate")?;
    if roots.is_empty() {
        return Err("it has no caBundle".into());
    }
    if !is_for(leaf, host) {
        return Err(format!("the certificate is not for {host}"));
    }
    let signs = |issuer: &X509Certificate, issued: &X509Certificate| {
        issuer.subject() == issued.issuer()
            && issued.verify_signature(Some(issuer.public_key())).is_ok()
    };
    let mut path = Vec::new();
    for certificate in &chain {
        if path
            .last()
            .is_some_and(|issued| !signs(certificate, issued))
        {
            continue;
        }
        path.push(certificate.clone());
        let trusted = roots
            .iter()
            .filter(|root| root.as_raw() == certificate.as_raw() || signs(root, certificate));
        if let Some(root) = trusted.max_by_key(|root| root.validity().not_after) {
            let periods = || path.iter().chain([root]).map(|it| it.validity());
            let until = periods().map(|it| it.not_after).min().unwrap_or(now);
            return match periods().find(|it| it.not_before > now) {
                Some(early) => Err(format!(
                    "the certificate is not valid until {}",
                    day(early.not_before)
                )),
                None if until < now => Err(format!(
                    "the certificate or its CA expired on {}",
                    day(until)
                )),
                None => Ok(until),
            };
        }
    }
    Err("its caBundle is not the CA of the serving certificate".into())
}

pub(super) fn day(time: ASN1Time) -> String {
    time.to_datetime().date().to_string()
}

#[cfg(test)]
mod tests {
    use rcgen::{
        BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair, date_time_ymd,
    };

    use super::*;

    #[test]
    fn says_until_when_or_why_not() {
        let authority = |year| {
            let mut parameters = CertificateParams::default();
            parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            parameters.not_after = date_time_ymd(year, 1, 1);
            CertifiedIssuer::self_signed(parameters, KeyPair::generate().unwrap()).unwrap()
        };
        let (ours, other) = (authority(2030), authority(2040));
        let mut parameters = CertificateParams::new(["hooks.shop.svc".into()]).unwrap();
        parameters.not_after = date_time_ymd(2035, 1, 1);
        let leaf = parameters
            .signed_by(&KeyPair::generate().unwrap(), &ours)
            .unwrap()
            .pem();
        let verdict = |bundle: String, host, year| {
            let [bundle, chain] = [&bundle, &leaf].map(|pem| BASE64_STANDARD.encode(pem));
            verify(&bundle, &chain, host, date_time_ymd(year, 6, 1).into())
                .map_or_else(|why| why, day)
        };
        let host = "hooks.shop.svc";
        assert_eq!(verdict(other.pem() + &ours.pem(), host, 2027), "2030-01-01");
        assert_eq!(
            verdict(ours.pem(), host, 2031),
            "the certificate or its CA expired on 2030-01-01"
        );
        assert_eq!(
            verdict(other.pem(), host, 2027),
            "its caBundle is not the CA of the serving certificate"
        );
        assert_eq!(
            verdict(ours.pem(), "hooks.bank.svc", 2027),
            "the certificate is not for hooks.bank.svc"
        );
        assert_eq!(verdict(String::new(), host, 2027), "it has no caBundle");
    }
}
