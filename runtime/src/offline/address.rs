//! The parts of a Kubernetes API path.

use crate::shared::protocol::Read;

/// `None` for anything but an object, its status or a list of objects.
pub(super) fn parse(path: &str, is_watch: bool) -> Option<Read> {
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
    Some(Read {
        api_version,
        plural: plural.to_owned(),
        namespace: namespace.map(str::to_owned),
        name: name.map(str::to_owned),
        is_watch,
    })
}
