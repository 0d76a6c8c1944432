//! A stand-in for a cluster that answers reads from the objects supplied.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::bail;
use bytes::Bytes;
use futures_util::stream::{self, StreamExt};
use http::{Method, Response, StatusCode, Uri};
use http_body_util::{Either, Full, StreamBody};
use hyper::body::Frame;
use serde_json::{Value, json};

use super::address::Address;
use super::protocol::{Change, Missing, Stored};
use super::store::{RESOURCE_VERSION, Selection, Store, event};
use crate::admission::failure_status;
use crate::handler::{AnyState, NewState, Startup};
use crate::readiness::Readiness;

const LONGEST_WAIT_FOR_READINESS: Duration = Duration::from_secs(10);

type Events = stream::BoxStream<'static, Result<Frame<Bytes>, Infallible>>;
type Reply = Response<Either<Full<Bytes>, StreamBody<Events>>>;

#[derive(Default)]
pub(crate) struct OfflineCluster {
    store: Mutex<Store>,
    missing: Mutex<Missing>,
}

impl OfflineCluster {
    pub(crate) fn new(objects: Vec<Stored>) -> Arc<Self> {
        let cluster = Self::default();
        for object in objects {
            cluster.apply(Change::Store(object));
        }
        Arc::new(cluster)
    }

    pub(crate) fn apply(&self, change: Change) {
        self.store().apply(change);
    }

    /// Whether some watcher has yet to hear of a change.
    pub(crate) fn has_unread_events(&self) -> bool {
        self.store().has_unread_events()
    }

    /// Builds a project's state over this cluster, and waits until it is ready, as a Service would.
    pub(crate) async fn start(
        self: &Arc<Self>,
        new_state: NewState,
    ) -> anyhow::Result<Box<AnyState>> {
        let cluster = Arc::clone(self);
        let service = tower::service_fn(move |request: http::Request<_>| {
            std::future::ready(Ok::<_, Infallible>(
                cluster.reply(request.method(), request.uri()),
            ))
        });
        let readiness = Readiness::default();
        let startup = Startup::new(kube::Client::new(service, "default"), readiness.clone());
        let state = new_state.build(startup).await;
        if state.is_ok() {
            _ = tokio::time::timeout(LONGEST_WAIT_FOR_READINESS, readiness.wait()).await;
        }
        let Missing {
            state: lasting,
            handler: so_far,
        } = &mut *self.missing();
        lasting.append(so_far);
        match (state?, readiness.obstacles()) {
            (_, Some(reasons)) => bail!("the state never became ready: {reasons}"),
            (state, None) => Ok(state),
        }
    }

    /// What the state lacks, and what handlers have lacked since the last call.
    pub(crate) fn take_missing(&self) -> Missing {
        let mut missing = self.missing();
        Missing {
            state: missing.state.clone(),
            handler: std::mem::take(&mut missing.handler),
        }
    }

    fn missing(&self) -> MutexGuard<'_, Missing> {
        self.missing.lock().expect("no holder panics")
    }

    fn store(&self) -> MutexGuard<'_, Store> {
        self.store.lock().expect("no holder panics")
    }

    fn reply(&self, method: &Method, uri: &Uri) -> Reply {
        if method != Method::GET {
            return error(
                StatusCode::METHOD_NOT_ALLOWED,
                &format!("there is no cluster to {method} {} to", uri.path()),
            );
        }
        let found = Address::parse(uri.path()).and_then(|address| match address.name {
            Some(name) => self.get(&address, name),
            None => Some(self.list(address, uri)),
        });
        found.unwrap_or_else(|| {
            self.missing().handler.insert(uri.path().to_owned());
            error(
                StatusCode::NOT_FOUND,
                &format!("{} is not among the objects supplied", uri.path()),
            )
        })
    }

    fn get(&self, address: &Address<'_>, name: &str) -> Option<Reply> {
        let store = self.store();
        Some(whole(store.get(
            &address.collection,
            address.namespace,
            name,
        )?))
    }

    fn list(&self, address: Address<'_>, uri: &Uri) -> Reply {
        let query: HashMap<_, _> =
            form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).collect();
        let parameter = |name: &str| query.get(name).map_or("", |value| value.as_ref());
        let selection = Selection {
            collection: address.collection,
            namespace: address.namespace.map(str::to_owned),
            labels: parameter("labelSelector").to_owned(),
            fields: parameter("fieldSelector").to_owned(),
        };
        let mut store = self.store();
        let (api_version, kind) = (&selection.collection.api_version, store.kind(&selection));
        let is_watch = parameter("watch") == "true";
        if kind.is_none() {
            let Missing { state, handler } = &mut *self.missing();
            (if is_watch { state } else { handler }).insert(uri.path().to_owned());
        }
        let kind = kind.unwrap_or_default();
        if !is_watch {
            return whole(&json!({
                "apiVersion": api_version,
                "kind": format!("{kind}List"),
                "metadata": {"resourceVersion": RESOURCE_VERSION},
                "items": store.list(&selection).collect::<Vec<_>>(),
            }));
        }

        let streams_list = parameter("sendInitialEvents") == "true";
        let mut first = Vec::new();
        if streams_list || matches!(parameter("resourceVersion"), "" | "0") {
            first.extend(store.list(&selection).map(|object| event("ADDED", object)));
        }
        if streams_list {
            let metadata = json!({"annotations": {"k8s.io/initial-events-end": "true"}});
            let marker = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata});
            first.push(event("BOOKMARK", &marker));
        }
        let mut later = store.watch(selection);
        let lines = stream::iter(first).chain(stream::poll_fn(move |task| later.poll_recv(task)));
        let frames = lines.map(|line| Ok(Frame::data(line)));
        Response::new(Either::Right(StreamBody::new(frames.boxed())))
    }
}

fn whole(body: &Value) -> Reply {
    Response::new(Either::Left(body.to_string().into()))
}

fn error(code: StatusCode, message: &str) -> Reply {
    let mut reply = Response::new(Either::Left(failure_status(code, message, None).into()));
    *reply.status_mut() = code;
    reply
}
