//! The pull policy that follows from an image reference.

/// `Always` for a valid reference to the tag `latest`, written or implied.
pub(super) fn pull_policy(reference: &str) -> &'static str {
    let (tagged, digest) = match reference.split_once('@') {
        Some((tagged, digest)) => (tagged, Some(digest)),
        None => (reference, None),
    };
    let is_latest = match tagged.strip_suffix(":latest") {
        Some(name) => is_name(name) && digest.is_none_or(is_digest),
        None => digest.is_none() && is_name(tagged) && !is_hex(tagged, 64),
    };
    if is_latest { "Always" } else { "IfNotPresent" }
}

/// Whether `name` is a repository, with or without a registry, and with no tag.
fn is_name(name: &str) -> bool {
    let path = match name.split_once('/') {
        Some((registry, path)) if is_registry(registry) => path,
        _ => name,
    };
    path.len() <= 255 && path.split('/').all(is_path_component)
}

fn is_registry(registry: &str) -> bool {
    let host = match registry.rsplit_once(':') {
        Some((host, port)) if consists_of(port, |c| c.is_ascii_digit()) => host,
        _ => registry,
    };
    match host
        .strip_prefix('[')
        .and_then(|host| host.strip_suffix(']'))
    {
        Some(address) => consists_of(address, |c| c.is_ascii_hexdigit() || c == ':'),
        None => host.split('.').all(|label| {
            label.trim_matches('-') == label
                && consists_of(label, |c| c.is_ascii_alphanumeric() || c == '-')
        }),
    }
}

fn is_path_component(component: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_separator = |run: &str| matches!(run, "." | "_" | "__") || run.chars().all(|c| c == '-');
    component.starts_with(is_plain)
        && component.ends_with(is_plain)
        && component.split(is_plain).all(is_separator)
}

fn is_digest(digest: &str) -> bool {
    [("sha256:", 64), ("sha384:", 96), ("sha512:", 128)]
        .iter()
        .any(|(prefix, length)| {
            digest
                .strip_prefix(prefix)
                .is_some_and(|hex| is_hex(hex, *length))
        })
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && consists_of(text, |c| matches!(c, '0'..='9' | 'a'..='f'))
}

fn consists_of(text: &str, is_allowed: fn(char) -> bool) -> bool {
    !text.is_empty() && text.chars().all(is_allowed)
}
