//! From an HTTP request on the webhook port to its response.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;
use tokio::time::Instant;

use super::connections::Activity;
#[cfg(feature = "conversion")]
use super::conversion::Conversions;
use super::metrics::{Metrics, PathMetrics};
use super::registered::RegisteredPaths;
use super::{body, decisions};
use crate::admission::{Answer, Bundle, Decision, Route};
#[cfg(feature = "conversion")]
use crate::conversion::{self, Converter};
use crate::handler::AnyState;
use crate::memory;

pub(crate) struct Endpoints {
    admission: HashMap<&'static str, (Arc<Route>, PathMetrics)>,
    bundles: HashMap<&'static str, Bundle>,
    #[cfg(feature = "conversion")]
    conversions: Option<Conversions>,
    /// Empty until the project's `State::new` has finished.
    state: OnceLock<Arc<AnyState>>,
    log_decisions: bool,
    registered: RegisteredPaths,
}

impl Endpoints {
    pub(crate) fn new(
        routes: Vec<Route>,
        bundles: Vec<Bundle>,
        metrics: &Metrics,
        log_decisions: bool,
        registered: RegisteredPaths,
    ) -> Self {
        let with_metrics = |route: Route| {
            let metrics = metrics.for_path(route.path, &Decision::ALL.map(Decision::as_str));
            (route.path, (Arc::new(route), metrics))
        };
        Self {
            admission: routes.into_iter().map(with_metrics).collect(),
            bundles: bundles.into_iter().map(|it| (it.path, it)).collect(),
            #[cfg(feature = "conversion")]
            conversions: None,
            state: OnceLock::new(),
            log_decisions,
            registered,
        }
    }

    /// Also serves the conversions of `converter`, if the project has any.
    #[cfg(feature = "conversion")]
    pub(crate) fn converting(mut self, converter: Option<Converter>, metrics: &Metrics) -> Self {
        self.conversions = converter.map(|it| Conversions::new(it, metrics, self.log_decisions));
        self
    }

    /// Why this replica must not take calls, if there is a path that it cannot answer.
    pub(crate) fn obstacle(&self) -> Option<String> {
        self.registered.obstacle(|path| self.serves(path))
    }

    fn serves(&self, path: &str) -> bool {
        #[cfg(feature = "conversion")]
        if path == conversion::PATH && self.conversions.is_some() {
            return true;
        }
        if let Some((bundle, member)) = path.split_once('+') {
            return (self.bundles.get(bundle)).is_some_and(|it| it.members.contains(&member));
        }
        self.admission.contains_key(path) || self.bundles.contains_key(path)
    }

    pub(crate) fn set_state(&self, state: Box<AnyState>) {
        self.state.get_or_init(|| state.into());
    }

    pub(super) async fn respond(
        &self,
        request: Request<Incoming>,
        activity: &Activity,
    ) -> Response<Full<Bytes>> {
        let start = Instant::now();
        activity.touch(start);
        let path = request.uri().path();
        #[cfg(feature = "conversion")]
        if let (Some(conversions), conversion::PATH) = (&self.conversions, path) {
            let (status, body) = conversions.respond(request, start, activity).await;
            return json_response(status, body);
        }
        let moved = || self.admission.get(self.registered.resolve(path));
        let Some((route, metrics)) = self.admission.get(path).or_else(moved) else {
            if let Some(bundle) = self.bundles.get(self.registered.resolve(path)) {
                // Boxed, so that a lone webhook's future is no larger for it.
                return Box::pin(self.respond_for(bundle, request, start, activity)).await;
            }
            tracing::debug!(path, "no webhook has this path");
            let answer = Answer::unknown_path(path);
            return json_response(answer.status, answer.body());
        };
        let _in_flight = metrics.in_flight();
        let (Ok(answer) | Err(answer)) = self.admit(route, request, start, activity).await;
        let body = answer.body();
        self.record(route, metrics, &answer, start.elapsed());
        json_response(answer.status, body)
    }

    /// A bundle has no metrics or log lines of its own. Each member has those that it has alone.
    async fn respond_for(
        &self,
        bundle: &Bundle,
        request: Request<Incoming>,
        start: Instant,
        activity: &Activity,
    ) -> Response<Full<Bytes>> {
        let members: Vec<_> = (bundle.members.iter().map(|path| &self.admission[path])).collect();
        let _in_flight: Vec<_> = (members.iter().map(|(_, metrics)| metrics.in_flight())).collect();
        let asking = async {
            let (body, _memory, deadline) = body::ADMISSION.read_post(request, start).await?;
            let routes: Vec<_> = members.iter().map(|(route, _)| route).collect();
            let state = self.state.get().ok_or_else(still_starting)?;
            let asking = pin!(bundle.ask(&routes, body, deadline, state));
            activity.while_busy(asking).await
        };
        let answer = match asking.await {
            Ok(parts) => {
                for part in &parts {
                    let (route, metrics) = &self.admission[part.route.path];
                    self.record(route, metrics, &part.answer, part.latency);
                }
                bundle.combine(&parts)
            }
            Err(answer) => {
                for (route, metrics) in members {
                    self.record(route, metrics, &answer, start.elapsed());
                }
                answer
            }
        };
        json_response(answer.status, answer.body())
    }

    fn record(&self, route: &Route, metrics: &PathMetrics, answer: &Answer, latency: Duration) {
        metrics.record(answer.outcome.as_str(), latency);
        if let Some(review) = &answer.review {
            metrics.record_decision(answer.outcome.as_str(), &review.kind.kind, review.operation);
        }
        decisions::log(route.path, answer, latency, self.log_decisions);
    }

    async fn admit(
        &self,
        route: &Route,
        request: Request<Incoming>,
        start: Instant,
        activity: &Activity,
    ) -> Result<Answer, Answer> {
        let (body, _memory, deadline) = body::ADMISSION.read_post(request, start).await?;
        let state = self.state.get().ok_or_else(still_starting)?;
        let answering = pin!(route.answer(body, deadline, state));
        let (answer, was_crowded_out) = activity
            .while_busy(memory::noting_crowding(answering))
            .await;
        Ok(answer.unless_crowded_out(was_crowded_out))
    }
}

fn still_starting() -> Answer {
    let reason = "the server is still starting".into();
    Answer::turned_away(StatusCode::SERVICE_UNAVAILABLE, reason)
}

fn json_response(status: StatusCode, body: impl Into<Bytes>) -> Response<Full<Bytes>> {
    let mut response = Response::new(Full::new(body.into()));
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    if status == StatusCode::SERVICE_UNAVAILABLE {
        // With this the API server tries again, instead of counting the call as failed.
        response
            .headers_mut()
            .insert(RETRY_AFTER, HeaderValue::from_static("1"));
    }
    response
}
