//! Where a project gets the runtime from, and which versions of it fit together.

use std::fmt;
use std::str::FromStr;

use anyhow::{Error, Result, ensure};
use semver::Version;
use serde::{Deserialize, Serialize};
use url::Url;

/// The version of the interface between the runtime and kb-rs `version`: its routes, flags and
/// protocol for `try`. As for cargo, `0.2.0` and `0.2.7` share `0.2`, and `1.0.0` and `1.4.0` share `1`.
pub fn interface(version: &Version) -> String {
    match version.major {
        0 => format!("0.{}", version.minor),
        major => major.to_string(),
    }
}

/// Where a project gets the runtime from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum RuntimeSource {
    /// Its own `kb-runtime/`.
    #[default]
    Copy,
    /// Cargo's registry.
    Registry,
    /// A git repository. The URL's query, if it has one, picks a branch, tag or commit.
    Git(Url),
}

impl RuntimeSource {
    /// The keys of a dependency in `Cargo.toml` that say where it comes from.
    pub const KEYS: [&str; 6] = ["path", "git", "branch", "tag", "rev", "version"];

    /// Whether the project holds the runtime itself.
    pub fn is_copy(&self) -> bool {
        *self == Self::Copy
    }

    /// Values for some of [`Self::KEYS`], in a project of kb-rs `version`.
    pub fn dependency(&self, version: &Version) -> Vec<(String, String)> {
        let pair = |key: &str, value: &dyn fmt::Display| (key.to_owned(), value.to_string());
        match self {
            Self::Copy => vec![pair("path", &"kb-runtime")],
            Self::Registry => vec![pair("version", version)],
            Self::Git(url) => {
                let mut repository = url.clone();
                repository.set_query(None);
                let chosen = url.query_pairs().into_owned().next();
                vec![
                    pair("git", &repository),
                    chosen.unwrap_or_else(|| pair("tag", &format!("v{version}"))),
                    // Makes cargo refuse a commit with another interface.
                    pair("version", &interface(version)),
                ]
            }
        }
    }
}

impl FromStr for RuntimeSource {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "copy" => return Ok(Self::Copy),
            "registry" => return Ok(Self::Registry),
            _ => {}
        }
        let is_git = |url: &Url| ["https", "http", "ssh", "git", "file"].contains(&url.scheme());
        let url = Url::parse(text).ok().filter(is_git).ok_or_else(|| {
            Error::msg(
                "this is not a source of the runtime; use `copy`, `registry` (for the version of \
                 this kb-rs), or a git URL that starts with https://, ssh:// or file://",
            )
        })?;
        ensure!(
            url.password().is_none() && (url.username().is_empty() || url.scheme() == "ssh"),
            "the runtime's URL contains a login, which would be committed with the project; leave \
             it out, and let git's credential helper supply it"
        );
        let is_choice = match &url.query_pairs().collect::<Vec<_>>()[..] {
            [] => true,
            [(key, value)] => ["branch", "tag", "rev"].contains(&&**key) && !value.is_empty(),
            _ => false,
        };
        ensure!(
            is_choice && url.fragment().is_none(),
            "the runtime's URL has an ending that cargo cannot use; end it with one of \
             ?branch=NAME, ?tag=NAME and ?rev=COMMIT, or with none"
        );
        Ok(Self::Git(url))
    }
}

impl TryFrom<String> for RuntimeSource {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<RuntimeSource> for String {
    fn from(source: RuntimeSource) -> Self {
        match source {
            RuntimeSource::Copy => "copy".into(),
            RuntimeSource::Registry => "registry".into(),
            RuntimeSource::Git(url) => url.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compatible_versions_share_an_interface() {
        let found =
            ["0.2.0", "0.2.7", "0.3.0", "1.0.0", "1.4.0"].map(|it| interface(&it.parse().unwrap()));
        assert_eq!(found, ["0.2", "0.2", "0.3", "1", "1"]);
    }

    #[test]
    fn a_source_becomes_a_dependency_and_is_stored_whole() {
        for (text, expected) in [
            ("Copy", "path=kb-runtime"),
            ("registry", "version=0.2.1"),
            (
                "https://example.com/kb.git",
                "git=https://example.com/kb.git tag=v0.2.1 version=0.2",
            ),
            (
                "ssh://git@example.com/kb?branch=fix/a",
                "git=ssh://git@example.com/kb branch=fix/a version=0.2",
            ),
        ] {
            let source: RuntimeSource = text.parse().unwrap();
            let keys = source.dependency(&Version::new(0, 2, 1));
            let keys: Vec<_> = keys
                .iter()
                .map(|(key, value)| format!("{key}={value}"))
                .collect();
            assert_eq!(keys.join(" "), expected);
            assert_eq!(
                String::from(source.clone())
                    .parse::<RuntimeSource>()
                    .unwrap(),
                source
            );
        }
    }

    #[test]
    fn what_cargo_could_not_use_or_should_not_be_committed_is_refused() {
        for (text, reason) in [
            ("0.2.0", "`registry`"),
            ("git@example.com:kb.git", "ssh://"),
            ("https://token@example.com/kb", "contains a login"),
            ("ssh://git:word@example.com/kb", "contains a login"),
            ("https://example.com/kb#main", "?branch=NAME"),
            ("https://example.com/kb?path=x", "?branch=NAME"),
            ("https://example.com/kb?tag=a&rev=b", "?branch=NAME"),
        ] {
            let error = text.parse::<RuntimeSource>().unwrap_err().to_string();
            assert!(error.contains(reason), "{text}: {error}");
        }
    }
}
