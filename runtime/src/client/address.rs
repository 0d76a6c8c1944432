//! The parts of a Kubernetes API path.

use super::protocol::Collection;

pub(super) struct Address<'a> {
    pub(super) collection: Collection,
    pub(super) namespace: Option<&'a str>,
    pub(super) name: Option<&'a str>,
}

impl<'a> Address<'a> {
    /// `None` for anything but an object, its status or a list of objects.
    pub(super) fn parse(path: &'a str) -> Option<Self> {
        let segments: Vec<_> = path.trim_matches('/').split('/').collect();
        let (api_version, rest) = match &segments[..] {
            ["api", version, rest @ ..] => (version.to_string(), rest),
            ["apis", group, version, rest @ ..] => (format!("{group}/{version}"), rest),
            _ => return None,
        };
        let (namespace, plural, name) = match *rest {
            [plural] => (None, plural, None),
            [plural, name] | [plural, name, "status"] => (None, plural, Some(name)),
            ["namespaces", namespace, plural] => (Some(namespace), plural, None),
            ["namespaces", namespace, plural, name]
            | ["namespaces", namespace, plural, name, "status"] => {
                (Some(namespace), plural, Some(name))
            }
            _ => return None,
        };
        Some(Self {
            collection: Collection {
                api_version,
                plural: plural.to_owned(),
            },
            namespace,
            name,
        })
    }
}
