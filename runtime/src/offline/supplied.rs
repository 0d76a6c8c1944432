//! The objects that a test supplies.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::Value;

use super::Source;
use crate::shared::protocol::{Found, Read};

pub(crate) struct Supplied {
    /// Each object, after the get that finds it, by namespace and name.
    objects: Vec<(Read, Value)>,
    missing: Mutex<Missing>,
}

/// The URL paths of reads that found nothing.
#[derive(Default)]
struct Missing {
    /// Read at start-up, or watched. Any later call may depend on what was kept of these.
    lasting: BTreeSet<String>,
    recent: BTreeSet<String>,
}

impl Supplied {
    /// Takes each object with its plural. Of two with one name, the last is used.
    pub(crate) fn new<'a>(objects: impl Iterator<Item = (String, &'a Value)>) -> Arc<Self> {
        let mut placed: Vec<(Read, Value)> = Vec::new();
        for (plural, object) in objects {
            let text = |value: &Value| value.as_str().map(str::to_owned);
            let place = Read {
                api_version: text(&object["apiVersion"]).unwrap_or_default(),
                plural,
                // As with kubectl. A read of a cluster-scoped object names no namespace.
                namespace: text(&object["metadata"]["namespace"]).or(Some("default".into())),
                name: text(&object["metadata"]["name"]),
                is_watch: false,
            };
            placed.retain(|(other, _)| *other != place);
            placed.push((place, object.clone()));
        }
        placed.sort_by_cached_key(|(place, _)| (place.namespace.clone(), place.name.clone()));
        Arc::new(Self {
            objects: placed,
            missing: Mutex::default(),
        })
    }

    pub(crate) fn end_start_up(&self) {
        let Missing { lasting, recent } = &mut *self.missing();
        lasting.append(recent);
    }

    /// What the state lacks, and what handlers have lacked since the last call.
    pub(crate) fn take_missing(&self) -> Vec<String> {
        let Missing { lasting, recent } = &mut *self.missing();
        let lasting = lasting.iter().cloned();
        lasting.chain(std::mem::take(recent)).collect()
    }

    fn missing(&self) -> MutexGuard<'_, Missing> {
        self.missing.lock().expect("no holder panics")
    }
}

impl Source for Supplied {
    fn read(&self, read: Read) -> Found {
        let mut found = Found::default();
        for (_, object) in self.objects.iter().filter(|(place, _)| read.covers(place)) {
            found.kind = object["kind"].as_str().unwrap_or_default().to_owned();
            found.objects.push(object.to_string());
        }
        if found.objects.is_empty() {
            let Missing { lasting, recent } = &mut *self.missing();
            (if read.is_watch { lasting } else { recent }).insert(read.to_string());
        }
        found
    }

    /// The test sees the client's error.
    fn refused(&self, _: String) {}
}
