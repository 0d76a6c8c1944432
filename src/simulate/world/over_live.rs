//! A world whose objects are those of a real cluster.

use serde_json::Value;

use super::World;
use crate::shared::protocol::{ObjectChange, Read};
use crate::simulate::kinds::{Kinds, Target};
use crate::simulate::live::{Live, Secrecy};
use crate::simulate::manifest::Key;

impl<'a> World<'a> {
    /// What `live` holds, under whatever is put here.
    pub fn over(live: &'a Live, kinds: &'a Kinds) -> Self {
        Self {
            live: Some(live),
            ..Self::new(kinds, true)
        }
    }

    /// Only a real cluster's Secrets are kept from the user, who supplied any others.
    pub fn secrecy(&self) -> Secrecy {
        self.live.map(|it| it.secrecy.clone()).unwrap_or_default()
    }

    /// Does `work` as if the real cluster lacked the `object` at `key`.
    pub fn without<T>(
        &mut self,
        key: &Key,
        target: &Target,
        object: &Value,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.hidden = Some(key.clone());
        let change = self.watched(key, target).map(|place| ObjectChange {
            place,
            before: Some(object.to_string()),
            after: None,
        });
        self.changes.extend(change);
        let result = work(self);
        self.hidden = None;
        let change = self.watched(key, target).map(|place| ObjectChange {
            place,
            before: None,
            after: Some(object.to_string()),
        });
        self.changes.extend(change);
        result
    }

    /// The real cluster, unless there is none or `read` gets an object that is held here.
    pub(super) fn live_for(&self, read: &Read) -> Option<&'a Live> {
        (self.live).filter(|_| read.name.is_none() || !self.holds(&Key::first_of(read)))
    }

    pub(super) fn find_live(&self, read: &Read) -> Vec<String> {
        let found = self.live_for(read).and_then(|live| live.read(read).ok());
        (found.iter().flat_map(|objects| objects.iter()))
            .filter(|(key, _)| !self.holds(key) && self.hidden.as_ref() != Some(key))
            .map(|(_, json)| json.clone())
            .collect()
    }
}
