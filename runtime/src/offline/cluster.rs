//! The HTTP face of the stand-in cluster: gets, lists and watches.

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
use tokio::sync::mpsc;

use super::selection::Selection;
use super::{Source, address};
use crate::admission::failure_status;
use crate::handler::{AnyState, NewState, Startup};
use crate::readiness::Readiness;
use crate::shared::protocol::{Found, ObjectChange, Read};

const LONGEST_WAIT_FOR_READINESS: Duration = Duration::from_secs(10);
/// No watch is ever resumed, so one version serves for all.
const RESOURCE_VERSION: &str = "1";

type Events = stream::BoxStream<'static, Result<Frame<Bytes>, Infallible>>;
type Reply = Response<Either<Full<Bytes>, StreamBody<Events>>>;

pub(crate) struct OfflineCluster {
    source: Arc<dyn Source>,
    watches: Mutex<Vec<Arc<Watch>>>,
}

struct Watch {
    read: Read,
    selection: Selection,
    events: mpsc::Sender<Bytes>,
}

impl OfflineCluster {
    pub(crate) fn new(source: Arc<dyn Source>) -> Arc<Self> {
        let watches = Mutex::default();
        Arc::new(Self { source, watches })
    }

    /// Builds a project's state over this cluster, and waits until it is ready, as a Service would.
    pub(crate) async fn start(
        self: &Arc<Self>,
        namespace: &str,
        new_state: NewState,
    ) -> anyhow::Result<Box<AnyState>> {
        let cluster = Arc::clone(self);
        let service = tower::service_fn(move |request: http::Request<_>| {
            let reply = cluster.reply(request.method(), request.uri());
            std::future::ready(Ok::<_, Infallible>(reply))
        });
        let readiness = Readiness::default();
        let startup = Startup::new(kube::Client::new(service, namespace), readiness.clone());
        let state = new_state.build(startup).await?;
        _ = tokio::time::timeout(LONGEST_WAIT_FOR_READINESS, readiness.wait()).await;
        match readiness.obstacles() {
            Some(reasons) => bail!("the state never became ready: {reasons}"),
            None => Ok(state),
        }
    }

    /// Returns once each watcher that `change` concerns has taken its event.
    pub(super) async fn announce(&self, change: ObjectChange) {
        let watches = self.watches().clone();
        for watch in watches.iter().filter(|it| it.read.covers(&change.place)) {
            let seen = [&change.before, &change.after]
                .map(|object| object.as_deref().filter(|it| watch.selection.has(it)));
            let line = match seen {
                [None, None] => continue,
                [None, Some(after)] => event("ADDED", after),
                [Some(_), Some(after)] => event("MODIFIED", after),
                [Some(before), None] => event("DELETED", before),
            };
            // The channel holds one event, so there is room again when this one has been taken.
            // Both fail only if the watcher has left.
            _ = watch.events.send(line).await;
            _ = watch.events.reserve().await;
        }
    }

    fn watches(&self) -> MutexGuard<'_, Vec<Arc<Watch>>> {
        self.watches.lock().expect("no holder panics")
    }

    fn reply(&self, method: &Method, uri: &Uri) -> Reply {
        let query: HashMap<_, _> =
            form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).collect();
        let parameter = |name: &str| query.get(name).map_or("", |value| value.as_ref());
        let read = address::parse(uri.path(), parameter("watch") == "true");
        let selection = Selection::parse(parameter("labelSelector"), parameter("fieldSelector"));
        let (&Method::GET, Some(read), Ok(selection)) = (method, read, selection) else {
            let request = format!("{method} {}", uri.path());
            let message = format!("there is no cluster to {request} to");
            self.source.refused(request);
            return error(StatusCode::METHOD_NOT_ALLOWED, &message);
        };

        let Found { kind, mut objects } = self.source.read(read.clone());
        if read.name.is_some() {
            let message = format!("{read} is not among the objects supplied");
            return (objects.pop()).map_or_else(|| error(StatusCode::NOT_FOUND, &message), whole);
        }
        objects.retain(|object| selection.has(object));
        if !read.is_watch {
            return whole(format!(
                r#"{{"apiVersion":{},"kind":{},"metadata":{},"items":[{}]}}"#,
                json!(read.api_version),
                json!(format!("{kind}List")),
                json!({"resourceVersion": RESOURCE_VERSION}),
                objects.join(","),
            ));
        }

        let streams_list = parameter("sendInitialEvents") == "true";
        if !streams_list && !matches!(parameter("resourceVersion"), "" | "0") {
            objects.clear();
        }
        let metadata = json!({"annotations": {"k8s.io/initial-events-end": "true"}});
        let marker = json!({"apiVersion": read.api_version, "kind": kind, "metadata": metadata});
        let first = (objects.into_iter().map(|object| event("ADDED", &object)))
            .chain(streams_list.then(|| event("BOOKMARK", &marker.to_string())));
        let (events, mut later) = mpsc::channel(1);
        let mut watches = self.watches();
        watches.retain(|watch| !watch.events.is_closed());
        watches.push(Arc::new(Watch {
            read,
            selection,
            events,
        }));
        let lines = stream::iter(first).chain(stream::poll_fn(move |task| later.poll_recv(task)));
        let frames = lines.map(|line| Ok(Frame::data(line)));
        Response::new(Either::Right(StreamBody::new(frames.boxed())))
    }
}

/// One line of a watch.
fn event(kind: &str, object: &str) -> Bytes {
    let mut object: Value = serde_json::from_str(object).unwrap_or_default();
    // kube's watcher starts again at an event that has none.
    let version = &mut object["metadata"]["resourceVersion"];
    if version.as_str().is_none_or(str::is_empty) {
        *version = RESOURCE_VERSION.into();
    }
    format!("{}\n", json!({"type": kind, "object": object})).into()
}

fn whole(body: String) -> Reply {
    Response::new(Either::Left(body.into()))
}

fn error(code: StatusCode, message: &str) -> Reply {
    let mut reply = Response::new(Either::Left(failure_status(code, message, None).into()));
    *reply.status_mut() = code;
    reply
}
