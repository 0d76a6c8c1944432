//! From an HTTP request on the webhook port to its response.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::OnceLock;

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
use crate::admission::{Answer, Decision, Route};
#[cfg(feature = "conversion")]
use crate::conversion::{self, Converter};
use crate::handler::AnyState;
use crate::memory;

pub(crate) struct Endpoints {
    admission: HashMap<&'static str, (Route, PathMetrics)>,
    #[cfg(feature = "conversion")]
    conversions: Option<Conversions>,
    /// Empty until the project's `State::new` has finished.
    state: OnceLock<Box<AnyState>>,
    log_decisions: bool,
    registered: RegisteredPaths,
}

impl Endpoints {
    pub(crate) fn new(
        routes: Vec<Route>,
        metrics: &Metrics,
        log_decisions: bool,
        registered: RegisteredPaths,
    ) -> Self {
        let with_metrics = |route: Route| {
            let metrics = metrics.for_path(route.path, &Decision::ALL.map(Decision::as_str));
            (route.path, (route, metrics))
        };
        Self {
            admission: routes.into_iter().map(with_metrics).collect(),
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
        self.admission.contains_key(path)
    }

    pub(crate) fn set_state(&self, state: Box<AnyState>) {
        self.state.get_or_init(|| state);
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
            tracing::debug!(path, "no webhook has this path");
            let answer = Answer::unknown_path(path);
            return json_response(answer.status, answer.body);
        };
        let _in_flight = metrics.in_flight();
        let (Ok(answer) | Err(answer)) = self.admit(route, request, start, activity).await;
        let latency = start.elapsed();
        metrics.record(answer.outcome.as_str(), latency);
        if let Some(review) = &answer.review {
            metrics.record_decision(answer.outcome.as_str(), &review.kind.kind, review.operation);
        }
        decisions::log(route.path, &answer, latency, self.log_decisions);
        json_response(answer.status, answer.body)
    }

    async fn admit(
        &self,
        route: &Route,
        request: Request<Incoming>,
        start: Instant,
        activity: &Activity,
    ) -> Result<Answer, Answer> {
        let (body, _memory, deadline) = body::ADMISSION.read_post(request, start).await?;
        let starting = || {
            Answer::turned_away(
                StatusCode::SERVICE_UNAVAILABLE,
                "the server is still starting".into(),
            )
        };
        let state = self.state.get().ok_or_else(starting)?;
        let answering = pin!(route.answer(body, deadline, state));
        let (answer, was_crowded_out) = activity
            .while_busy(memory::noting_crowding(answering))
            .await;
        // A webhook that only warns has admitted the object as not checked, and must not block it.
        let is_excused = answer.outcome == Decision::Failed && answer.status.is_success();
        if was_crowded_out && !is_excused {
            let mut retry = body::no_memory();
            retry.review = answer.review;
            return Err(retry);
        }
        Ok(answer)
    }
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
