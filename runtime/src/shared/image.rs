//! Image references, read as containerd and Docker read them.

use std::fmt;
use std::str::FromStr;

const DOCKER_HUB: &str = "docker.io";
const LONGEST_REPOSITORY: usize = 255;
const LONGEST_TAG: usize = 128;

/// A container image. `nginx`, `library/nginx` and `docker.io/library/nginx` are equal, and all
/// print as the last.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Image {
    registry: String,
    repository: String,
    tag: Option<String>,
    digest: Option<String>,
}

/// The text is not an image reference, so no node could pull it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InvalidImage;

impl fmt::Display for InvalidImage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("not an image reference; write one such as registry.example.com/team/app:1.2")
    }
}

impl std::error::Error for InvalidImage {}

impl Image {
    /// The host in lower case, with its port if it has one. It is `docker.io` if none was written.
    pub fn registry(&self) -> &str {
        &self.registry
    }

    /// The path within the registry, such as `library/nginx`.
    pub fn repository(&self) -> &str {
        &self.repository
    }

    /// The tag, if one was written. With no tag and no digest, a node pulls `latest`.
    pub fn tag(&self) -> Option<&str> {
        self.tag.as_deref()
    }

    /// The digest, with its algorithm: `sha256:…`.
    pub fn digest(&self) -> Option<&str> {
        self.digest.as_deref()
    }

    /// Whether it has a digest, or a tag other than `latest`.
    pub fn is_pinned(&self) -> bool {
        self.digest.is_some() || self.tag().is_some_and(|tag| tag != "latest")
    }

    /// Whether it is in `place`: a registry, perhaps with the first parts of a repository, such as
    /// `ghcr.io/acme`. Only whole parts match, so `ghcr.io/acme-evil/app` is not in that one.
    pub fn is_from(&self, place: &str) -> bool {
        let (registry, path) = place.split_once('/').unwrap_or((place, ""));
        let mut parts = self.repository.split('/');
        self.registry == usual_name(registry)
            && (path.split_terminator('/')).all(|part| parts.next() == Some(part))
    }

    /// The same repository, tag and digest under `mirror`, such as `mirror.example.com/hub`.
    pub fn moved_to(&self, mirror: &str) -> Result<Self, InvalidImage> {
        let name = format!("{}/{}", mirror.trim_end_matches('/'), self.repository);
        Ok(Self {
            tag: self.tag.clone(),
            digest: self.digest.clone(),
            ..name.parse()?
        })
    }
}

impl FromStr for Image {
    type Err = InvalidImage;

    fn from_str(text: &str) -> Result<Self, InvalidImage> {
        let (name, digest) = split_off(text, '@');
        let names_a_host = |first: &str| {
            first == "localhost" || first.contains(|c| matches!(c, '.' | ':' | 'A'..='Z'))
        };
        let (registry, rest) = (name.split_once('/'))
            .filter(|(first, _)| names_a_host(first))
            .unwrap_or((DOCKER_HUB, name));
        let (path, tag) = split_off(rest, ':');
        let registry = usual_name(registry);
        let repository = if registry == DOCKER_HUB && !path.contains('/') {
            format!("library/{path}")
        } else {
            path.to_owned()
        };
        // 64 hexadecimal digits alone are an image's ID.
        let is_valid = !is_hex(text, 64)
            && (is_host(&registry) || is_path_component(&registry))
            && repository.len() <= LONGEST_REPOSITORY
            && repository.split('/').all(is_path_component)
            && tag.is_none_or(is_tag)
            && digest.is_none_or(is_digest);
        let image = Self {
            registry,
            repository,
            tag: tag.map(str::to_owned),
            digest: digest.map(str::to_owned),
        };
        is_valid.then_some(image).ok_or(InvalidImage)
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // In lower case, a host with no dot or port would be read as a user of Docker Hub.
        if self.registry.contains(['.', ':']) || self.registry == "localhost" {
            f.write_str(&self.registry)?;
        } else {
            f.write_str(&self.registry.to_ascii_uppercase())?;
        }
        write!(f, "/{}", self.repository)?;
        self.tag().map_or(Ok(()), |tag| write!(f, ":{tag}"))?;
        self.digest().map_or(Ok(()), |it| write!(f, "@{it}"))
    }
}

fn split_off(text: &str, separator: char) -> (&str, Option<&str>) {
    (text.split_once(separator)).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn usual_name(registry: &str) -> String {
    match registry.to_ascii_lowercase() {
        name if name == "index.docker.io" => DOCKER_HUB.to_owned(),
        name => name,
    }
}

fn is_tag(tag: &str) -> bool {
    tag.len() <= LONGEST_TAG
        && !tag.starts_with(['.', '-'])
        && consists_of(tag, |c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}

fn is_host(registry: &str) -> bool {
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
