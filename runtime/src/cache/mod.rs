//! Every object of a kind, kept in memory.

mod follow;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use kube::Resource;
use serde::de::DeserializeOwned;

use crate::handler::Startup;

/// Long enough for the API server to restart.
const LONGEST_LAG: Duration = Duration::from_secs(5 * 60);

/// By [`key`].
type Objects<K> = BTreeMap<Arc<str>, Arc<K>>;

fn key(namespace: Option<&str>, name: &str) -> Arc<str> {
    format!("{}/{name}", namespace.unwrap_or_default()).into()
}

/// Every object of the kind `K` in the cluster, without its `managedFields`. It lags a little behind
/// the cluster. [`Startup::cache`] makes one, and clones share their objects.
#[derive(Clone)]
pub struct Cache<K>(Arc<Mutex<Contents<K>>>);

struct Contents<K> {
    objects: Arc<Objects<K>>,
    /// The keys of the objects that do not fit `K`.
    misfits: BTreeSet<Arc<str>>,
    /// When the cache stopped being told of changes, unless it is told of them again.
    behind_since: Option<Instant>,
}

/// The objects of a [`Cache`] at one moment.
pub struct Snapshot<K>(Arc<Objects<K>>);

impl Startup {
    /// Starts a cache of the kind `K`, and keeps this replica unready until it is filled.
    ///
    /// Grant `list` and `watch` on the kind with a `+kubebuilder:rbac` marker.
    pub fn cache<K>(&self) -> Cache<K>
    where
        K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Send + Sync + 'static,
    {
        let cache = Cache(Arc::new(Mutex::new(Contents::new())));
        let hold = self.hold_readiness(format!("filling the cache of {}", K::plural(&())));
        tokio::spawn(follow::forever(self.client(), cache.clone(), hold));
        cache
    }
}

impl<K> Cache<K> {
    /// The object with this name. A cluster-scoped one has no `namespace`.
    ///
    /// Fails if that object does not fit `K`, or the cache has been out of date for five minutes.
    pub fn get(&self, namespace: Option<&str>, name: &str) -> Result<Option<Arc<K>>> {
        let (key, contents) = (key(namespace, name), self.contents());
        contents.check(contents.misfits.get(&key))?;
        Ok(contents.objects.get(&key).cloned())
    }

    /// All the objects. This copies nothing and holds no lock, so it may be kept across an `await`.
    ///
    /// Fails if any object does not fit `K`, or the cache has been out of date for five minutes.
    pub fn snapshot(&self) -> Result<Snapshot<K>> {
        let contents = self.contents();
        contents.check(contents.misfits.first())?;
        Ok(Snapshot(contents.objects.clone()))
    }

    fn contents(&self) -> MutexGuard<'_, Contents<K>> {
        self.0.lock().expect("no holder panics")
    }

    fn replace(&self, mut contents: Contents<K>) {
        // The old objects are freed after the lock is.
        std::mem::swap(&mut *self.contents(), &mut contents);
    }
}

impl<K> Contents<K> {
    fn new() -> Self {
        Self {
            objects: Arc::default(),
            misfits: BTreeSet::new(),
            behind_since: None,
        }
    }

    /// A rule that misses an object would allow what it should deny, so the call fails instead.
    fn check(&self, misfit: Option<&Arc<str>>) -> Result<()> {
        let kind = std::any::type_name::<K>();
        if let Some(key) = misfit {
            let name = key.trim_start_matches('/');
            bail!(
                "{name} does not fit the cache's type {kind}; correct the type, or delete that object"
            );
        }
        ensure!(
            self.behind_since
                .is_none_or(|it| it.elapsed() < LONGEST_LAG),
            "the cache of {kind} is out of date; the server's log says why"
        );
        Ok(())
    }

    /// `None` is an object that does not fit. Copies the index, but no object, if a snapshot has it.
    fn set(&mut self, key: Arc<str>, object: Option<Arc<K>>) {
        self.remove(&key);
        match object {
            Some(object) => _ = Arc::make_mut(&mut self.objects).insert(key, object),
            None => _ = self.misfits.insert(key),
        }
    }

    fn remove(&mut self, key: &str) {
        Arc::make_mut(&mut self.objects).remove(key);
        self.misfits.remove(key);
    }
}

impl<K> Snapshot<K> {
    /// Each object, in a fixed order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &K> {
        self.0.values().map(|object| &**object)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache() -> Cache<u8> {
        let cache = Cache(Arc::new(Mutex::new(Contents::new())));
        cache.contents().set(key(None, "a"), Some(Arc::new(1)));
        cache
    }

    #[test]
    fn a_misfit_fails_reads_until_it_is_corrected_or_deleted() {
        let (cache, odd) = (cache(), key(Some("shop"), "odd"));
        cache.contents().set(odd.clone(), None);
        assert_eq!(cache.get(None, "a").unwrap(), Some(Arc::new(1)));
        for error in [cache.get(Some("shop"), "odd").err(), cache.snapshot().err()] {
            assert!(
                error
                    .unwrap()
                    .to_string()
                    .starts_with("shop/odd does not fit")
            );
        }
        cache.contents().set(odd.clone(), Some(Arc::new(2)));
        assert_eq!(cache.snapshot().unwrap().iter().len(), 2);
        cache.contents().set(odd.clone(), None);
        cache.contents().remove(&odd);
        assert_eq!(cache.snapshot().unwrap().iter().len(), 1);
    }

    #[test]
    fn a_cache_answers_through_a_short_outage_only() {
        let cache = cache();
        cache.contents().behind_since = Some(Instant::now());
        assert_eq!(cache.get(None, "b").unwrap(), None);
        cache.contents().behind_since = Some(Instant::now() - LONGEST_LAG);
        for error in [cache.get(None, "a").err(), cache.snapshot().err()] {
            assert!(error.unwrap().to_string().contains("is out of date"));
        }
    }
}
