//! The one controller that a Pod cannot be created without: each namespace's `default`
//! ServiceAccount.

use std::collections::HashSet;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::Api;
use crate::input::text;

const ACCOUNTS: &str = "/api/v1/serviceaccounts?fieldSelector=metadata.name%3Ddefault";
/// Each watch starts with every namespace, so an account that was refused or deleted is made again.
/// With no `resourceVersion`, it would wait for a progress report that not every etcd gives.
const NAMESPACES: &str = "/api/v1/namespaces?watch&resourceVersion=0&timeoutSeconds=5&fieldSelector=status.phase%3DActive";
const PAUSE: Duration = Duration::from_millis(50);

/// Gives every namespace its `default` ServiceAccount, until dropped.
pub struct DefaultAccounts {
    _keep_going: Sender<()>,
}

impl DefaultAccounts {
    pub fn start(api: Api) -> Self {
        let (_keep_going, dropped) = mpsc::channel();
        thread::spawn(move || {
            while dropped.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout) {
                // The next round tries again.
                _ = make_missing(&api);
            }
        });
        Self { _keep_going }
    }
}

fn make_missing(api: &Api) -> Result<()> {
    let accounts = api.get(ACCOUNTS)?;
    let mut served: HashSet<_> = (accounts["items"].as_array().into_iter().flatten())
        .map(|account| text(&account["metadata"]["namespace"]).to_owned())
        .collect();
    for event in api.watch(NAMESPACES)? {
        let namespace = text(&event?["object"]["metadata"]["name"]).to_owned();
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts");
        if served.insert(namespace) {
            api.post(&path, &json!({"metadata": {"name": "default"}}))?;
        }
    }
    Ok(())
}
