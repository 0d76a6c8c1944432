//! Every object of a kind, kept in memory.

mod follow;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use kube::Resource;
use serde::de::DeserializeOwned;

use crate::handler::Startup;

/// By [`key`].
type Objects<K> = BTreeMap<Arc<str>, Arc<K>>;

fn key(namespace: Option<&str>, name: &str) -> Arc<str> {
    format!("{}/{name}", namespace.unwrap_or_default()).into()
}

/// Every object of the kind `K` in the cluster, without its `managedFields`. It lags a little behind
/// the cluster. [`Startup::cache`] makes one, and clones share their objects.
#[derive(Clone)]
pub struct Cache<K>(Arc<Mutex<Arc<Objects<K>>>>);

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
        let cache = Cache(Arc::default());
        let hold = self.hold_readiness(format!("filling the cache of {}", K::plural(&())));
        tokio::spawn(follow::forever(self.client(), cache.clone(), hold));
        cache
    }
}

impl<K> Cache<K> {
    /// The object with this name. A cluster-scoped one has no `namespace`.
    pub fn get(&self, namespace: Option<&str>, name: &str) -> Option<Arc<K>> {
        self.objects().get(&key(namespace, name)).cloned()
    }

    /// All the objects. This copies nothing and holds no lock, so it may be kept across an `await`.
    pub fn snapshot(&self) -> Snapshot<K> {
        Snapshot(self.objects().clone())
    }

    fn objects(&self) -> MutexGuard<'_, Arc<Objects<K>>> {
        self.0.lock().expect("no holder panics")
    }

    fn replace(&self, objects: Objects<K>) {
        // The old ones are freed after the lock is.
        let _old = std::mem::replace(&mut *self.objects(), Arc::new(objects));
    }

    /// Copies the index, but no object, if a snapshot still has it.
    fn set(&self, key: Arc<str>, object: Option<Arc<K>>) {
        let mut shared = self.objects();
        let objects = Arc::make_mut(&mut shared);
        match object {
            Some(object) => objects.insert(key, object),
            None => objects.remove(&key),
        };
    }
}

impl<K> Snapshot<K> {
    /// Each object, in a fixed order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &K> {
        self.0.values().map(|object| &**object)
    }
}
