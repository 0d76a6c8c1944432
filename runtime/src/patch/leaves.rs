//! Compares list items by the scalars inside them, whatever the order of their members.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::snapshot::{Captured, Kind};

/// The members that name an item in Kubernetes' lists, the most telling first.
const NAME_KEYS: [&str; 12] = [
    "name",
    "mountPath",
    "devicePath",
    "uid",
    "containerPort",
    "port",
    "key",
    "type",
    "ip",
    "id",
    "topologyKey",
    "host",
];
/// How many of [`NAME_KEYS`] count together, as one volume may be mounted at several paths.
const JOINT_KEYS: usize = 4;

/// The key and value of the member that names an item.
pub(super) type Name<'a> = (Captured<'a>, Captured<'a>);

fn names(item: Captured<'_>) -> impl Iterator<Item = (usize, Name<'_>)> {
    let rank = |key: Captured<'_>| NAME_KEYS.iter().position(|it| it.as_bytes() == key.bytes());
    let members = item.members().filter(move |_| item.kind() == Kind::Object);
    members
        .filter(|(_, value)| !value.is_container())
        .filter_map(move |member| Some((rank(member.0)?, member)))
}

/// What names `item`. Other items of its list may have the same name.
pub(super) fn name(item: Captured<'_>) -> Option<Name<'_>> {
    let best = names(item).min_by_key(|(rank, _)| *rank);
    best.map(|(_, name)| name)
}

/// The name of `item`, and all else that says which item it is.
pub(super) fn identity(item: Captured<'_>) -> Option<[Option<Name<'_>>; JOINT_KEYS]> {
    let mut identity = [None; JOINT_KEYS];
    identity[0] = Some(name(item)?);
    for (rank, name) in names(item).filter(|(rank, _)| *rank < JOINT_KEYS) {
        identity[rank] = Some(name);
    }
    Some(identity)
}

/// A scalar or an empty container, and where it is in its item, both hashed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Leaf {
    pub(super) path: u64,
    value: u64,
}

/// All the leaves of one item, sorted by path.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Leaves(pub(super) Vec<Leaf>);

impl Leaves {
    pub(super) fn of(item: Captured<'_>) -> Self {
        let mut leaves = Vec::new();
        collect(item, 0, &mut leaves);
        leaves.sort_unstable();
        Self(leaves)
    }

    fn at(&self, path: u64) -> Option<&Leaf> {
        self.0
            .binary_search_by_key(&path, |leaf| leaf.path)
            .ok()
            .map(|index| &self.0[index])
    }

    /// Whether no path has one value here and another there.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        self.0
            .iter()
            .all(|leaf| other.at(leaf.path).is_none_or(|theirs| theirs == leaf))
    }

    /// Whether `other` lacks any of these paths.
    pub(super) fn has_more_than(&self, other: &Self) -> bool {
        self.0.iter().any(|leaf| other.at(leaf.path).is_none())
    }

    /// Whether at least half of the larger item is also in the other.
    pub(super) fn resembles(&self, other: &Self) -> bool {
        let (smaller, larger) = if self.0.len() < other.0.len() {
            (self, other)
        } else {
            (other, self)
        };
        let shared = smaller
            .0
            .iter()
            .filter(|leaf| larger.at(leaf.path) == Some(leaf))
            .count();
        shared * 2 >= larger.0.len()
    }
}

fn collect(node: Captured<'_>, path: u64, leaves: &mut Vec<Leaf>) {
    match node.kind() {
        Kind::Unset | Kind::Null => {}
        Kind::Object if node.members().next().is_some() => {
            for (key, value) in node.members() {
                collect(value, hash((path, key)), leaves);
            }
        }
        Kind::List if node.items().next().is_some() => {
            for (index, item) in node.items().enumerate() {
                collect(item, hash((path, index)), leaves);
            }
        }
        Kind::Object | Kind::List => leaves.push(Leaf { path, value: 0 }),
        // Without its kind, since a Quantity turns the number 1 into the string "1".
        Kind::Literal | Kind::String => leaves.push(Leaf {
            path,
            value: hash(node.bytes()),
        }),
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
