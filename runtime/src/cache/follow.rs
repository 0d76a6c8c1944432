//! Keeps a cache in step with the cluster: a list, then watches, and a new list after any failure.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures_util::TryStreamExt;
use kube::api::{ListParams, ObjectList, WatchEvent, WatchParams};
use kube::core::Request;
use kube::{Client, Resource};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::{Cache, Contents, key};
use crate::client::{self, Backoff};
use crate::readiness::ReadinessHold;

const PAGE_SIZE: u32 = 500;
/// The API server is asked to end each watch after this long.
const WATCH_SECONDS: u32 = 120;
/// So a connection that is silent for this long has died.
const LONGEST_SILENCE: Duration = Duration::from_secs(WATCH_SECONDS as u64 + 30);
const SILENT: &str = "the API server stopped answering";
/// A proxy that ends every watch at once must not make this spin.
const SHORTEST_WATCH: Duration = Duration::from_secs(1);
/// A list is hard work for the API server.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// An object as the API server sent it.
#[derive(Clone)]
struct Entry<K> {
    key: Arc<str>,
    version: String,
    /// None if it does not fit `K`. One such object must not stop the cache for all the others.
    object: Option<Arc<K>>,
}

impl<'de, K: Resource<DynamicType = ()> + DeserializeOwned> Deserialize<'de> for Entry<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut value = Value::deserialize(deserializer)?;
        if let Some(Value::Object(metadata)) = value.get_mut("metadata") {
            metadata.remove("managedFields");
        }
        let text = |field: &str| value["metadata"][field].as_str();
        let key = key(text("namespace"), text("name").unwrap_or_default());
        let version = text("resourceVersion").unwrap_or_default().to_owned();
        let object = serde_json::from_value(value).ok().map(Arc::new);
        if object.is_none() {
            // serde's message would quote the object, which may be a Secret.
            tracing::error!(kind = %K::kind(&()), object = &*key, "a cached object does not fit its Rust type");
        }
        Ok(Self {
            key,
            version,
            object,
        })
    }
}

/// Drops `hold` once the cache is filled and is being told of changes. Never returns.
pub(super) async fn forever<K>(client: Client, cache: Cache<K>, hold: ReadinessHold)
where
    K: Resource<DynamicType = ()> + Clone + DeserializeOwned,
{
    let mut follower = Follower {
        client,
        collection: Request::new(K::url_path(&(), None)),
        cache,
        hold: Some(hold),
        version: String::new(),
    };
    let mut backoff = Backoff::up_to(LONGEST_PAUSE);
    loop {
        let mut outcome = follower.list().await;
        let listed = Instant::now();
        while outcome.is_ok() {
            let start = Instant::now();
            outcome = follower.watch().await;
            if outcome.is_ok() {
                sleep_until(start + SHORTEST_WATCH).await;
            }
        }
        if let Err(error) = outcome {
            (follower.cache.contents().behind_since).get_or_insert(Instant::now().into_std());
            let reason = client::describe(&error);
            tracing::warn!(kind = %K::kind(&()), reason, "the cache is behind, and will try again");
        }
        if listed.elapsed() > LONGEST_PAUSE {
            backoff.reset();
        }
        sleep(backoff.next_pause()).await;
    }
}

struct Follower<K> {
    client: Client,
    collection: Request,
    cache: Cache<K>,
    hold: Option<ReadinessHold>,
    /// The resource version that the cache has reached.
    version: String,
}

impl<K: Resource<DynamicType = ()> + Clone + DeserializeOwned> Follower<K> {
    /// Handlers see the old objects until the last page is in.
    async fn list(&mut self) -> Result<()> {
        let mut contents = Contents::new();
        let mut parameters = ListParams::default().limit(PAGE_SIZE);
        loop {
            let request = self.collection.list(&parameters)?;
            let asking = self.client.request::<ObjectList<Entry<K>>>(request);
            let page = timeout(LONGEST_SILENCE, asking).await.context(SILENT)??;
            (page.items.into_iter()).for_each(|it| contents.set(it.key, it.object));
            parameters.continue_token = page.metadata.continue_.filter(|it| !it.is_empty());
            if parameters.continue_token.is_none() {
                self.version = page.metadata.resource_version.unwrap_or_default();
                self.cache.replace(contents);
                return Ok(());
            }
        }
    }

    /// Applies changes until the API server ends the watch.
    async fn watch(&mut self) -> Result<()> {
        let parameters = WatchParams::default().timeout(WATCH_SECONDS);
        let request = self.collection.watch(&parameters, &self.version)?;
        let asking = self.client.request_events::<Entry<K>>(request);
        let mut events = pin!(timeout(LONGEST_SILENCE, asking).await.context(SILENT)??);
        self.hold = None;
        while let Some(event) =
            (timeout(LONGEST_SILENCE, events.try_next()).await).context(SILENT)??
        {
            self.version = match event {
                WatchEvent::Added(entry) | WatchEvent::Modified(entry) => {
                    self.cache.contents().set(entry.key, entry.object);
                    entry.version
                }
                WatchEvent::Deleted(entry) => {
                    self.cache.contents().remove(&entry.key);
                    entry.version
                }
                WatchEvent::Bookmark(bookmark) => bookmark.metadata.resource_version,
                WatchEvent::Error(status) => bail!("{}", status.message),
            };
        }
        Ok(())
    }
}
