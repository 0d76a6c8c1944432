//! Names that have passed Kubernetes' rules, and so are safe in paths, YAML, Rust and shells.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use anyhow::{Error, Result, bail, ensure};
use serde::{Deserialize, Serialize};

/// The longest name that leaves room for `-webhook-service` in a Service's 63 characters.
pub const MAX_PROJECT_NAME: usize = 63 - "-webhook-service".len();

/// Whether `text` is runs of `inner` characters that start and end with an `edge` character.
fn is_word(text: &str, edge: fn(&u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.first().is_some_and(edge)
        && bytes.last().is_some_and(edge)
        && bytes.iter().all(|byte| edge(byte) || inner.contains(byte))
}

fn is_dns_word(text: &str) -> bool {
    is_word(
        text,
        |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit(),
        b"-",
    )
}

/// An RFC 1123 label, such as a namespace's name.
pub fn is_label(text: &str) -> bool {
    text.len() <= 63 && is_dns_word(text)
}

/// An RFC 1035 label: an RFC 1123 label that starts with a letter.
pub fn is_lettered_label(text: &str) -> bool {
    is_label(text) && text.starts_with(|first: char| first.is_ascii_lowercase())
}

/// An RFC 1123 subdomain, as Kubernetes checks it.
pub fn is_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_dns_word)
}

/// The value of an object's label.
pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || (text.len() <= 63 && is_word(text, u8::is_ascii_alphanumeric, b"-_."))
}

/// The key of an object's label: a name with an optional `subdomain/` prefix.
pub fn is_label_key(text: &str) -> bool {
    let (prefix, name) = text.split_once('/').unwrap_or(("none", text));
    is_subdomain(prefix) && !name.is_empty() && is_label_value(name)
}

macro_rules! checked_name {
    ($(#[$doc:meta])* $name:ident, $check:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl FromStr for $name {
            type Err = Error;
            fn from_str(text: &str) -> Result<Self> {
                let check: fn(&str) -> Result<String> = $check;
                check(text).map(Self)
            }
        }

        impl TryFrom<String> for $name {
            type Error = Error;
            fn try_from(text: String) -> Result<Self> {
                text.parse()
            }
        }

        impl Deref for $name {
            type Target = str;
            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }
    };
}

/// Lower-cases `text` and checks it with `valid`.
fn lowercase(text: &str, valid: fn(&str) -> bool, what: &str, rule: &str) -> Result<String> {
    let lower = text.to_ascii_lowercase();
    ensure!(valid(&lower), "{text:?} is not {what}; use {rule}");
    Ok(lower)
}

const LETTERED: &str =
    "at most 63 letters, digits and `-`, starting with a letter and not ending in `-`";
const DOTTED: &str =
    "at most 253 letters, digits, `-` and `.`, with a letter or digit at both ends of each part";

checked_name!(
    /// An API group. The core group, which users call `core`, is empty.
    Group,
    check_group
);

fn check_group(text: &str) -> Result<String> {
    if text.is_empty() || text.eq_ignore_ascii_case("core") {
        return Ok(String::new());
    }
    if let Some((group, version)) = text.split_once('/') {
        bail!(
            "{text:?} is an apiVersion; give the group {group:?} and the version {version:?} \
             separately"
        );
    }
    lowercase(text, is_subdomain, "an API group", DOTTED)
}

checked_name!(
    /// An API version without its group, such as `v1beta1`.
    Version,
    |text| lowercase(text, is_lettered_label, "an API version", "a name such as v1 or v2beta1")
);

checked_name!(
    /// A kind, in the letter case it was given.
    Kind,
    |text| lowercase(text, is_lettered_label, "a kind", LETTERED).map(|_| text.to_owned())
);

checked_name!(
    /// A resource's name in URLs and rules, such as `deployments`.
    Plural,
    |text| lowercase(text, is_lettered_label, "a resource name", LETTERED)
);

checked_name!(
    /// A namespace's name, or a word that is added to a path.
    Label,
    check_label
);

fn check_label(text: &str) -> Result<String> {
    lowercase(
        text,
        is_label,
        "a valid name",
        "at most 63 letters, digits and `-`, with no `-` at either end",
    )
}

checked_name!(
    /// The DNS domain that a project's own groups and webhook names end in.
    Domain,
    |text| lowercase(text, is_subdomain, "a domain", DOTTED)
);

checked_name!(
    /// Names the package, its binary and, with suffixes, its Kubernetes objects.
    ProjectName,
    check_project_name
);

fn check_project_name(text: &str) -> Result<String> {
    ensure!(
        text.len() <= MAX_PROJECT_NAME,
        "{text:?} has {} characters, and a project name may have at most {MAX_PROJECT_NAME}: \
         Kubernetes allows 63 for `<name>-webhook-service`",
        text.chars().count(),
    );
    let name = lowercase(
        text,
        is_lettered_label,
        "a project name",
        "letters, digits and `-`, starting with a letter and not ending in `-`",
    )?;
    match name.as_str() {
        "kube" => bail!("a project called \"kube\" would install itself into kube-system"),
        "build" | "deps" | "examples" | "incremental" | "kb-runtime" => {
            bail!("cargo cannot build a project called {name:?}")
        }
        _ => Ok(name),
    }
}

checked_name!(
    /// A URL path that the API server accepts in a Service reference, without a trailing slash.
    WebhookPath,
    check_path
);

fn check_path(text: &str) -> Result<String> {
    let Some(rest) = text.strip_prefix('/') else {
        bail!("the path {text:?} must start with `/`; add one");
    };
    let segments = rest.strip_suffix('/').unwrap_or(rest);
    ensure!(
        rest.is_empty() || segments.split('/').all(is_subdomain),
        "the API server refuses the path {text:?}; give each segment at most 253 lower-case \
         letters, digits, `-` and `.`, with a letter or digit at both ends"
    );
    Ok(format!("/{segments}"))
}

checked_name!(
    /// Where a project's source lives, as kubebuilder's `--repo` gives it.
    Repo,
    check_repo
);

fn check_repo(text: &str) -> Result<String> {
    ensure!(
        is_word(text, u8::is_ascii_alphanumeric, b"-._~/:"),
        "{text:?} is not a repository; write it as in github.com/acme/hooks"
    );
    Ok(text.to_owned())
}

checked_name!(
    /// A path down from some folder, that a Dockerfile can hold between quotes.
    FolderPath,
    check_folder_path
);

fn check_folder_path(text: &str) -> Result<String> {
    let is_plain = |name: &str| {
        !matches!(name, "" | "." | "..")
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || " -_.".contains(c))
    };
    ensure!(
        text.split('/').all(is_plain),
        "a Dockerfile cannot name the folder {text:?}; rename it to letters, digits, spaces, `-`, \
         `_` and `.`"
    );
    Ok(text.to_owned())
}

impl Repo {
    /// The repository's web address, if it names a host.
    pub fn url(&self) -> Option<String> {
        let path = self.trim_start_matches("https://");
        path.split_once('/')
            .filter(|(host, _)| host.contains('.') && is_subdomain(host))
            .map(|_| format!("https://{path}"))
    }
}

/// The name that people use for `group`: `core` for the empty one.
pub fn spoken_group(group: &str) -> &str {
    if group.is_empty() { "core" } else { group }
}

impl Group {
    /// See [`spoken_group`].
    pub fn spoken(&self) -> &str {
        spoken_group(self)
    }

    /// The `apiVersion` of this group's objects at `version`.
    pub fn api_version(&self, version: &Version) -> String {
        if self.is_empty() {
            version.to_string()
        } else {
            format!("{self}/{version}")
        }
    }

    /// A project's own group: `shop` under `example.com` is `shop.example.com`.
    pub fn under(&self, domain: &Domain) -> Result<Self> {
        if self.is_empty() || **self == **domain {
            domain.parse()
        } else if self.ends_with(&format!(".{domain}")) {
            Ok(self.clone())
        } else {
            format!("{self}.{domain}").parse()
        }
    }
}

impl Version {
    /// Sorts as Kubernetes prefers versions: the greatest is stable, then newest.
    pub fn priority(&self) -> (u8, u64, u64) {
        let number = |digits: &str| digits.parse::<u64>().ok();
        let rank = || {
            let rest = self.strip_prefix('v')?;
            for (stability, word) in [(1, "alpha"), (2, "beta")] {
                if let Some((major, minor)) = rest.split_once(word) {
                    return Some((stability, number(major)?, number(minor)?));
                }
            }
            Some((3, number(rest)?, 0))
        };
        rank().unwrap_or_default()
    }
}

impl Kind {
    /// The plural that English suggests. Only a CRD knows the true one.
    pub fn guess_plural(&self) -> Result<Plural> {
        crate::shared::plural::guess(self).parse()
    }
}

/// The nearest thing to a DNS label that a folder's or file's name gives.
pub fn slug(text: &str) -> String {
    let ascii = deunicode::deunicode(text).to_ascii_lowercase();
    let words: Vec<_> = ascii
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    words.join("-")
}

/// `text` if it has at most `limit` ASCII characters, or else its start and a digest of the whole.
pub fn shorten(text: &str, limit: usize, separator: char) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let start = text[..limit - 9].trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
    format!("{start}{separator}{}", &crate::text::digest(text)[..8])
}

#[cfg(test)]
mod tests;
