//! Says when an object may have changed. What it changed to is read afresh.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use futures_util::TryStreamExt;
use kube::Client;
use kube::api::{WatchEvent, WatchParams};
use kube::core::Request;
use serde::de::IgnoredAny;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use super::LONGEST_RETRY_PAUSE;
use crate::client::Backoff;

/// A watch is replaced after this long, in case its connection has died in silence.
const LONGEST_WATCH: Duration = Duration::from_mins(1);
/// One that lasted this long was working, so the next starts without delay.
const HEALTHY_WATCH: Duration = Duration::from_secs(5);

/// Wakes `changed` whenever the object called `name` in `collection` is written. Never returns.
pub(super) async fn forever(
    client: Client,
    collection: Request,
    name: String,
    changed: Arc<Notify>,
) {
    let mut backoff = Backoff::up_to(LONGEST_RETRY_PAUSE);
    loop {
        let start = Instant::now();
        let watching = once(&client, &collection, &name, &changed);
        if let Ok(Err(error)) = timeout(LONGEST_WATCH, watching).await {
            tracing::debug!(name, reason = format!("{error:#}"), "a watch failed");
        }
        if start.elapsed() < HEALTHY_WATCH {
            sleep(backoff.next_pause()).await;
        } else {
            backoff.reset();
        }
    }
}

async fn once(
    client: &Client,
    collection: &Request,
    name: &str,
    changed: &Notify,
) -> anyhow::Result<()> {
    // Without the selector, permission for one name does not cover the watch.
    let parameters = WatchParams::default()
        .fields(&format!("metadata.name={name}"))
        .disable_bookmarks();
    // Version 0 starts with the object as it is, which makes up for any events that were missed.
    let request = collection.watch_metadata(&parameters, "0")?;
    let mut events = pin!(client.request_events::<IgnoredAny>(request).await?);
    while let Some(event) = events.try_next().await? {
        if let WatchEvent::Error(status) = event {
            bail!("{}", status.message);
        }
        changed.notify_one();
    }
    Ok(())
}
