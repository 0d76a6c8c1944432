use super::KeyPair;

/// A self-signed certificate for the loopback addresses.
pub(super) fn issue() -> anyhow::Result<KeyPair> {
    let mut parameters =
        rcgen::CertificateParams::new(["localhost", "127.0.0.1", "::1"].map(String::from))?;
    parameters
        .distinguished_name
        .push(rcgen::DnType::CommonName, "kb-rs throw-away");
    let key = rcgen::KeyPair::generate()?;
    KeyPair::from_pem(
        parameters.self_signed(&key)?.pem().as_bytes(),
        key.serialize_pem().as_bytes(),
    )
}
