//! What is known of the cluster, and so also what is not.

mod over_live;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::apiserver::{Lookup, Stop};
use super::kinds::{Kinds, Target, split_api_version};
use super::live::Live;
use super::manifest::{Key, Manifest};
use super::packed::{Packed, Sample};
use crate::shared::protocol::{Found, ObjectChange, Read};

/// A group and a plural.
type Collection = (String, String);

/// The objects that the cluster holds at this point of the input.
pub(super) struct World<'a> {
    kinds: &'a Kinds<'a>,
    held: BTreeMap<Key, Entry<'a>>,
    /// A real cluster, which has the objects that are not held.
    live: Option<&'a Live>,
    /// An object of that cluster that reads must not find.
    hidden: Option<Key>,
    /// Objects further on in the input. Handlers for other kinds can get them by name.
    upcoming: HashMap<Key, Manifest<'a>>,
    /// Objects whose verdict is undetermined, so that nobody knows whether they were stored.
    unsure: BTreeSet<Key>,
    /// The collections that hold nothing but what was supplied.
    complete: HashSet<Collection>,
    is_whole: bool,
    /// The `apiVersion`s of each collection's objects.
    versions: HashMap<Collection, BTreeSet<String>>,
    /// The groups in which some object may be under the wrong plural.
    guessed_groups: HashSet<String>,
    /// What each collection's admitted objects are packed against.
    samples: HashMap<Collection, Sample>,
    being_tried: Collection,
    watches: Vec<Read>,
    /// What the watches have yet to hear of.
    changes: Vec<ObjectChange>,
}

/// An object that the cluster holds.
pub(super) enum Entry<'a> {
    /// It was supplied. Most are never read, so its stored form is worked out when it is.
    Supplied(Manifest<'a>),
    /// It was admitted.
    Admitted(Packed),
}

impl Key {
    fn collection(&self) -> Collection {
        (self.group().into(), self.plural().into())
    }

    /// The first key that `read` can find.
    fn first_of(read: &Read) -> Self {
        Self::of(
            split_api_version(&read.api_version).0,
            &read.plural,
            read.namespace.as_deref().unwrap_or_default(),
            read.name.as_deref().unwrap_or_default(),
        )
    }

    fn is_in(&self, read: &Read) -> bool {
        let fits = |asked: &Option<String>, own| asked.as_deref().is_none_or(|it| it == own);
        (self.group() == split_api_version(&read.api_version).0 && self.plural() == read.plural)
            && (fits(&read.namespace, self.namespace()) && fits(&read.name, self.name()))
    }
}

impl<'a> World<'a> {
    /// An empty cluster. If it `is_whole`, what is never added to it does not exist.
    pub fn new(kinds: &'a Kinds, is_whole: bool) -> Self {
        Self {
            kinds,
            is_whole,
            held: BTreeMap::new(),
            live: None,
            hidden: None,
            upcoming: HashMap::new(),
            unsure: BTreeSet::new(),
            complete: HashSet::new(),
            versions: HashMap::new(),
            guessed_groups: HashSet::new(),
            samples: HashMap::new(),
            being_tried: Collection::default(),
            watches: Vec::new(),
            changes: Vec::new(),
        }
    }

    /// Adds an object that is there from the start.
    pub fn supply(&mut self, key: Key, manifest: Manifest<'a>) {
        let target = manifest.target.clone();
        self.put(key, &target, Some(Entry::Supplied(manifest)));
    }

    /// Declares that the collection of `key` holds nothing that was not supplied.
    pub fn complete(&mut self, key: &Key) {
        self.complete.insert(key.collection());
    }

    /// Takes note of an object that is yet to be tried.
    pub fn expect(&mut self, key: Key, manifest: Manifest<'a>) {
        self.note_version(&key, &manifest.target);
        self.upcoming.entry(key).or_insert(manifest);
    }

    /// Takes note that the object at `key` is being tried now.
    pub fn begin(&mut self, key: &Key) {
        self.upcoming.remove(key);
        self.being_tried = key.collection();
    }

    /// Takes note that the object at `key` may or may not have been stored.
    pub fn doubt(&mut self, key: Key) {
        self.unsure.insert(key);
    }

    /// Whether [`Self::doubt`] was told of `key`.
    pub fn is_in_doubt(&self, key: &Key) -> bool {
        self.unsure.contains(key)
    }

    /// The entry for an admitted `object` of the same kind as `key`.
    pub fn admitted(&mut self, key: &Key, object: &Value) -> Entry<'a> {
        // Faster than `Display`.
        let text = serde_json::to_string(object).expect("a value is JSON");
        let sample = self.samples.entry(key.collection());
        Entry::Admitted(sample.or_insert_with(|| Sample::new(&text)).pack(&text))
    }

    /// Adds, replaces or removes the object at `key`, and gives what was there.
    pub fn put(
        &mut self,
        key: Key,
        target: &Target,
        entry: Option<Entry<'a>>,
    ) -> Option<Entry<'a>> {
        if !self.watches.is_empty() {
            self.tell_watches(&key, target, entry.as_ref());
        }
        match entry {
            Some(entry) => {
                self.note_version(&key, target);
                self.held.insert(key, entry)
            }
            None => self.held.remove(&key),
        }
    }

    fn note_version(&mut self, key: &Key, target: &Target) {
        let versions = self.versions.entry(key.collection()).or_default();
        versions.insert(target.resource.object_api_version.clone());
        if target.plural_is_guessed || target.scope_is_guessed {
            self.guessed_groups.insert(key.group().into());
        }
    }

    /// The get that finds the object at `key`, if a watch covers it.
    fn watched(&self, key: &Key, target: &Target) -> Option<Read> {
        let place = Read {
            api_version: target.resource.object_api_version.clone(),
            plural: key.plural().into(),
            namespace: Some(key.namespace().into()),
            name: Some(key.name().into()),
            is_watch: false,
        };
        (self.watches.iter().any(|watch| watch.covers(&place))).then_some(place)
    }

    fn tell_watches(&mut self, key: &Key, target: &Target, entry: Option<&Entry>) {
        if let Some(place) = self.watched(key, target) {
            self.changes.push(ObjectChange {
                before: self.held.get(key).map(|entry| self.text(entry)),
                after: entry.map(|entry| self.text(entry)),
                place,
            });
        }
    }

    /// What watches have yet to hear of.
    pub fn take_changes(&mut self) -> Vec<ObjectChange> {
        std::mem::take(&mut self.changes)
    }

    fn text(&self, entry: &Entry) -> String {
        match entry {
            Entry::Supplied(manifest) => manifest.as_stored(self).to_string(),
            Entry::Admitted(packed) => packed.text(),
        }
    }

    /// Whether there is an object at `key`.
    pub fn holds(&self, key: &Key) -> bool {
        self.held.contains_key(key)
    }

    /// The object at `key`, if it is held.
    pub fn stored(&self, key: &Key) -> Option<Value> {
        match self.held.get(key)? {
            Entry::Supplied(manifest) => Some(manifest.as_stored(self)),
            Entry::Admitted(packed) => serde_json::from_str(&packed.text()).ok(),
        }
    }

    fn upcoming(&self, key: &Key) -> Option<&Manifest<'a>> {
        let is_other_kind = key.collection() != self.being_tried;
        self.upcoming.get(key).filter(|_| is_other_kind)
    }

    fn find(&self, read: &Read) -> Vec<String> {
        let first = Key::first_of(read);
        let held = self.held.range(&first..);
        let mut found: Vec<_> = (held.take_while(|(key, _)| key.is_in(read)))
            .map(|(_, entry)| self.text(entry))
            .collect();
        found.extend(self.find_live(read));
        if found.is_empty() && read.name.is_some() {
            found.extend(
                self.upcoming(&first)
                    .map(|it| it.as_stored(self).to_string()),
            );
        }
        found
    }

    /// Answers the project's client. [`Self::gap`] says whether the answer can be trusted.
    pub fn read(&mut self, read: &Read) -> Found {
        if read.is_watch && !self.watches.contains(read) {
            self.watches.push(read.clone());
        }
        self.secrecy().note(read);
        let group = split_api_version(&read.api_version).0;
        let kind = self.kinds.kind_of(group, &read.plural);
        Found {
            kind: kind.unwrap_or_default().into(),
            objects: self.find(read),
        }
    }

    /// The watches that the client has started.
    pub fn watches(&self) -> &[Read] {
        &self.watches
    }

    /// Why a cluster might answer `read` differently, and what to do, to follow the path read.
    pub fn gap(&self, read: &Read) -> Option<String> {
        self.doubt_about(read).or_else(|| {
            let first = Key::first_of(read);
            let is_found =
                read.name.is_some() && (self.holds(&first) || self.upcoming(&first).is_some());
            let is_complete = self.is_whole || self.complete.contains(&first.collection());
            if !is_found && !is_complete {
                Some("; supply that with --with, or add --whole-cluster if there is none".into())
            } else if !is_found && self.guessed_groups.contains(first.group()) {
                Some(format!(
                    "; supply the CRDs of {} with --with",
                    first.group()
                ))
            } else {
                None
            }
        })
    }

    /// As [`Self::gap`], for the objects that were supplied.
    fn doubt_about(&self, read: &Read) -> Option<String> {
        if let Some(live) = self.live_for(read) {
            return Some(format!(", which failed: {}", live.read(read).err()?));
        }
        let first = Key::first_of(read);
        if let Some(key) = self
            .unsure
            .range(&first..)
            .next()
            .filter(|it| it.is_in(read))
        {
            let name = key.name();
            return Some(format!(
                ", and the verdict on {name} is undetermined; resolve that first"
            ));
        }
        let mut versions = self.versions.get(&first.collection())?.iter();
        let other = versions.find(|version| **version != read.api_version)?;
        Some(format!(
            ", which the API server would convert from {other}; give those objects as {}",
            read.api_version
        ))
    }

    fn look_up(&self, read: &Read) -> Result<Vec<Value>, Stop> {
        if let Some(doubt) = self.doubt_about(read) {
            return Err(Stop::Unknown(format!("it depends on {read}{doubt}")));
        }
        let found = self.find(read).into_iter();
        Ok(found.flat_map(|text| serde_json::from_str(&text)).collect())
    }
}

/// A get, or with no `name` a list.
pub(super) fn read_of(
    api_version: &str,
    plural: &str,
    namespace: Option<&str>,
    name: Option<&str>,
) -> Read {
    Read {
        api_version: api_version.into(),
        plural: plural.into(),
        namespace: namespace.map(str::to_owned),
        name: name.map(str::to_owned),
        is_watch: false,
    }
}

/// For the API server's own reads. Its lists find what was supplied, which a fresh cluster lacks.
impl Lookup for World<'_> {
    fn get(
        &self,
        api_version: &str,
        plural: &str,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Value>, Stop> {
        let read = read_of(api_version, plural, namespace, Some(name));
        match self.look_up(&read)?.pop() {
            None if !self.is_whole => {
                let kind = self.kinds.kind_of(split_api_version(api_version).0, plural);
                let kind = kind.unwrap_or(plural);
                let reason = format!("it depends on the {kind} {name}; supply that with --with");
                Err(Stop::Unknown(reason))
            }
            found => Ok(found),
        }
    }

    fn list(
        &self,
        api_version: &str,
        plural: &str,
        namespace: Option<&str>,
    ) -> Result<Vec<Value>, Stop> {
        self.look_up(&read_of(api_version, plural, namespace, None))
    }
}
