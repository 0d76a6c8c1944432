//! The paths that the API server will call, as the manifests and `kb-rs deploy` tell them to a replica.

use std::collections::HashMap;
use std::convert::Infallible;
use std::str::FromStr;

/// Each path that will be called, and the path that answers it.
#[derive(Clone, Default)]
pub(crate) struct RegisteredPaths(HashMap<String, String>);

impl FromStr for RegisteredPaths {
    type Err = Infallible;

    /// Reads paths with spaces between them. `/old=/new` stands for one that is about to change,
    /// and `/bundle+/member` for a handler that must be in a bundle.
    fn from_str(text: &str) -> Result<Self, Infallible> {
        let pair = |entry: &str| {
            let (called, answering) = entry.split_once('=').unwrap_or((entry, entry));
            (called.to_owned(), answering.to_owned())
        };
        Ok(Self(text.split_whitespace().map(pair).collect()))
    }
}

impl RegisteredPaths {
    /// The path that answers a call to `path`.
    pub(super) fn resolve<'a>(&'a self, path: &'a str) -> &'a str {
        self.0.get(path).map_or(path, String::as_str)
    }

    /// Why this replica must not take calls, if it lacks one of the paths.
    pub(super) fn obstacle(&self, is_served: impl Fn(&str) -> bool) -> Option<String> {
        let lacking = self.0.values().filter(|path| !is_served(path)).min()?;
        Some(format!(
            "this image does not serve {lacking}, which the manifests register; build the image \
             from the same source as the manifests, with a new tag"
        ))
    }
}
