//! A stand-in for a cluster that answers reads from a fixed set of objects.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::bail;
use bytes::Bytes;
use futures_util::stream::{self, StreamExt};
use http::{Method, Response, StatusCode, Uri};
use http_body_util::{Either, Full, StreamBody};
use hyper::body::Frame;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Missing;
use super::address::{Address, Collection};
use super::selectors::{fields_match, labels_match};
use crate::admission::failure_status;
use crate::handler::{AnyState, NewState, Startup};
use crate::json;
use crate::readiness::Readiness;

/// The objects never change, so there is only one version of them.
const RESOURCE_VERSION: &str = "1";
const LONGEST_WAIT_FOR_READINESS: Duration = Duration::from_secs(10);

type Events = stream::BoxStream<'static, Result<Frame<Bytes>, Infallible>>;
type Reply = Response<Either<Full<Bytes>, StreamBody<Events>>>;

/// Objects by namespace, which is empty if they have none, and then by name.
type Objects = BTreeMap<String, BTreeMap<String, Value>>;

/// An object that the cluster holds.
#[derive(Deserialize)]
pub(crate) struct Stored {
    /// The name of its collection in a URL.
    pub(crate) plural: String,
    pub(crate) object: Value,
}

pub(crate) struct OfflineCluster {
    collections: HashMap<Collection, Objects>,
    missing: Mutex<Missing>,
}

impl OfflineCluster {
    pub(crate) fn new(objects: Vec<Stored>) -> Arc<Self> {
        let mut collections: HashMap<_, Objects> = HashMap::new();
        for Stored { plural, object } in objects {
            let metadata = |key: &str| text(&object["metadata"][key]);
            let (namespace, name) = (metadata("namespace"), metadata("name"));
            let collection = collections.entry(Collection {
                api_version: text(&object["apiVersion"]),
                plural,
            });
            collection
                .or_default()
                .entry(namespace)
                .or_default()
                .insert(name, object);
        }
        Arc::new(Self {
            collections,
            missing: Mutex::default(),
        })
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

    fn reply(&self, method: &Method, uri: &Uri) -> Reply {
        if method != Method::GET {
            return error(
                StatusCode::METHOD_NOT_ALLOWED,
                &format!("there is no cluster to {method} {} to", uri.path()),
            );
        }
        let found = Address::parse(uri.path()).and_then(|address| match address.name {
            Some(name) => self.get(&address, name),
            None => Some(self.list(&address, uri)),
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
        let object = self
            .namespaces(address)
            .find_map(|objects| objects.get(name))?;
        Some(Response::new(Either::Left(object.to_string().into())))
    }

    fn list(&self, address: &Address<'_>, uri: &Uri) -> Reply {
        let query: HashMap<_, _> =
            form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).collect();
        let parameter = |name: &str| query.get(name).map_or("", |value| value.as_ref());
        let mut supplied = self
            .namespaces(address)
            .flat_map(BTreeMap::values)
            .peekable();
        let kind = supplied.peek().map(|object| text(&object["kind"]));
        let items = supplied
            .filter(|object| labels_match(parameter("labelSelector"), object))
            .filter(|object| fields_match(parameter("fieldSelector"), object));
        let (api_version, version) = (&address.collection.api_version, RESOURCE_VERSION);

        if parameter("watch") == "true" {
            if kind.is_none() {
                self.missing().state.insert(uri.path().to_owned());
            }
            let streams_list = parameter("sendInitialEvents") == "true";
            let starts_afresh = streams_list || matches!(parameter("resourceVersion"), "" | "0");
            let added = items
                .filter(|_| starts_afresh)
                .map(|object| json!({"type": "ADDED", "object": object}));
            let metadata = json!({"resourceVersion": version, "annotations": {"k8s.io/initial-events-end": "true"}});
            let marker = json!({"apiVersion": api_version, "kind": kind.unwrap_or_default(), "metadata": metadata});
            return watch(
                added.chain(streams_list.then(|| json!({"type": "BOOKMARK", "object": marker}))),
            );
        }
        if kind.is_none() {
            self.missing().handler.insert(uri.path().to_owned());
        }
        let list = json!({
            "apiVersion": api_version,
            "kind": format!("{}List", kind.unwrap_or_default()),
            "metadata": {"resourceVersion": version},
            "items": items.collect::<Vec<_>>(),
        });
        Response::new(Either::Left(list.to_string().into()))
    }

    /// The objects of each namespace that `address` covers. As with kubectl, an object supplied
    /// without a namespace is in `default`.
    fn namespaces(
        &self,
        address: &Address<'_>,
    ) -> Box<dyn Iterator<Item = &BTreeMap<String, Value>> + '_> {
        let Some(objects) = self.collections.get(&address.collection) else {
            return Box::new(std::iter::empty());
        };
        match address.namespace {
            None => Box::new(objects.values()),
            Some("default") => Box::new(objects.get("default").into_iter().chain(objects.get(""))),
            Some(namespace) => Box::new(objects.get(namespace).into_iter()),
        }
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// Sends `events` and then stays open.
fn watch(events: impl Iterator<Item = Value>) -> Reply {
    let mut lines = Vec::new();
    for event in events {
        json::write(&mut lines, &event);
        lines.push(b'\n');
    }
    let frames = stream::iter([Ok(Frame::data(lines.into()))]).chain(stream::pending());
    Response::new(Either::Right(StreamBody::new(frames.boxed())))
}

fn error(code: StatusCode, message: &str) -> Reply {
    let mut reply = Response::new(Either::Left(failure_status(code, message, None).into()));
    *reply.status_mut() = code;
    reply
}
