//! The objects of a stand-in cluster, and the watches on them.

use std::collections::{BTreeMap, HashMap};

use bytes::Bytes;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, mpsc};

use super::protocol::{Change, Collection, Stored};
use super::selectors::{fields_match, labels_match};

/// No watch is ever resumed, so one version serves for all.
pub(super) const RESOURCE_VERSION: &str = "1";

/// The objects that a list or a watch asks for.
pub(super) struct Selection {
    pub(super) collection: Collection,
    pub(super) namespace: Option<String>,
    pub(super) labels: String,
    pub(super) fields: String,
}

/// Objects by namespace, which is empty if they have none, and then by name.
type Objects = BTreeMap<String, BTreeMap<String, Stored>>;

#[derive(Default)]
pub(super) struct Store {
    collections: HashMap<Collection, Objects>,
    /// The kind of each collection that has had an object listed, by namespace.
    kinds: HashMap<Collection, BTreeMap<String, String>>,
    last_removed: Option<Stored>,
    being_tried: Option<Collection>,
    watches: Vec<(Selection, mpsc::Sender<Bytes>)>,
}

impl Stored {
    fn collection(&self) -> Collection {
        Collection {
            api_version: text(&self.object["apiVersion"]).to_owned(),
            plural: self.plural.clone(),
        }
    }

    fn metadata(&self, field: &str) -> &str {
        text(&self.object["metadata"][field])
    }
}

impl Selection {
    fn lists(&self, stored: &Stored) -> bool {
        !stored.is_pending
            && covers(self.namespace.as_deref(), stored.metadata("namespace"))
            && labels_match(&self.labels, &stored.object)
            && fields_match(&self.fields, &stored.object)
    }
}

impl Store {
    pub(super) fn apply(&mut self, change: Change) {
        match change {
            Change::Begin(collection) => self.being_tried = Some(collection),
            Change::Store(stored) => {
                let before = self.take(&stored);
                self.announce(before.as_ref(), Some(&stored));
                self.insert(stored);
            }
            Change::Remove(named) => {
                let before = self.take(&named);
                self.announce(before.as_ref(), None);
                self.last_removed = before.filter(|before| !before.is_pending);
            }
            Change::Restore => {
                if let Some(stored) = self.last_removed.take() {
                    self.apply(Change::Store(stored));
                }
            }
        }
    }

    pub(super) fn get(
        &self,
        collection: &Collection,
        namespace: Option<&str>,
        name: &str,
    ) -> Option<&Value> {
        let mut namespaces = within(self.collections.get(collection), namespace);
        let found = namespaces.find_map(|objects| objects.get(name))?;
        let comes_later = found.is_pending && self.being_tried.as_ref() == Some(collection);
        (!comes_later).then_some(&found.object)
    }

    pub(super) fn list<'a>(&'a self, selection: &'a Selection) -> impl Iterator<Item = &'a Value> {
        let objects = self.collections.get(&selection.collection);
        within(objects, selection.namespace.as_deref())
            .flat_map(BTreeMap::values)
            .filter(|stored| selection.lists(stored))
            .map(|stored| &stored.object)
    }

    /// The kind of the objects in `selection`'s collection and namespace, if any was ever there.
    pub(super) fn kind(&self, selection: &Selection) -> Option<&str> {
        let kinds = self.kinds.get(&selection.collection);
        within(kinds, selection.namespace.as_deref())
            .next()
            .map(String::as_str)
    }

    /// An event for each later change to `selection`.
    pub(super) fn watch(&mut self, selection: Selection) -> mpsc::Receiver<Bytes> {
        // Unlike an unbounded channel, this tells its sender how much is unread.
        let (sender, receiver) = mpsc::channel(Semaphore::MAX_PERMITS);
        self.watches.retain(|(_, events)| !events.is_closed());
        self.watches.push((selection, sender));
        receiver
    }

    pub(super) fn has_unread_events(&self) -> bool {
        let mut senders = self.watches.iter().map(|(_, events)| events);
        senders.any(|events| !events.is_closed() && events.capacity() < events.max_capacity())
    }

    fn take(&mut self, named: &Stored) -> Option<Stored> {
        (self.collections.get_mut(&named.collection()))?
            .get_mut(named.metadata("namespace"))?
            .remove(named.metadata("name"))
    }

    fn insert(&mut self, stored: Stored) {
        let [namespace, name] = ["namespace", "name"].map(|it| stored.metadata(it).to_owned());
        if !stored.is_pending {
            let kinds = self.kinds.entry(stored.collection()).or_default();
            kinds.insert(namespace.clone(), text(&stored.object["kind"]).to_owned());
        }
        let objects = self.collections.entry(stored.collection()).or_default();
        objects.entry(namespace).or_default().insert(name, stored);
    }

    fn announce(&self, before: Option<&Stored>, after: Option<&Stored>) {
        for (selection, events) in &self.watches {
            let is_seen =
                |it: &&Stored| it.collection() == selection.collection && selection.lists(it);
            let (kind, stored) = match (before.filter(is_seen), after.filter(is_seen)) {
                (None, None) => continue,
                (None, Some(after)) => ("ADDED", after),
                (Some(_), Some(after)) => ("MODIFIED", after),
                (Some(before), None) => ("DELETED", before),
            };
            // This fails only if the watcher has left.
            _ = events.try_send(event(kind, &stored.object));
        }
    }
}

/// One line of a watch.
pub(super) fn event(kind: &str, object: &Value) -> Bytes {
    let mut event = json!({"type": kind, "object": object});
    // kube's watcher starts again at an event that has none.
    let version = &mut event["object"]["metadata"]["resourceVersion"];
    if text(version).is_empty() {
        *version = RESOURCE_VERSION.into();
    }
    format!("{event}\n").into()
}

/// As with kubectl, an object supplied without a namespace is in `default`.
fn covers(asked: Option<&str>, namespace: &str) -> bool {
    asked.is_none_or(|asked| asked == namespace || (asked == "default" && namespace.is_empty()))
}

/// The entries of the namespaces that `asked` covers, found without a walk over the others.
fn within<'a, T>(
    by_namespace: Option<&'a BTreeMap<String, T>>,
    asked: Option<&str>,
) -> Box<dyn Iterator<Item = &'a T> + 'a> {
    match (by_namespace, asked) {
        (None, _) => Box::new(std::iter::empty()),
        (Some(all), None) => Box::new(all.values()),
        (Some(all), Some(name)) => {
            let unplaced = all.get("").filter(|_| covers(asked, ""));
            Box::new(all.get(name).into_iter().chain(unplaced))
        }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
