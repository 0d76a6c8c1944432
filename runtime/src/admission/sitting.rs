//! What the members of a bundle share while they judge one object, and running them on it.

use std::any::Any;
use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use super::answer::{Answer, Failure};
use super::route::{Input, read_review};
use super::{Deadline, Route};
use crate::handler::{AnyState, Review};
use crate::json::Decoded;
use crate::memory;
use crate::policy::InForce;

/// A decoded value of any type, after the keys under which it lies in the object.
type AnyDecoded = (&'static [&'static str], Arc<dyn Any + Send + Sync>);

/// One review, parsed once, and the policy that every member judges it by.
pub(super) struct Sitting {
    pub(super) review: Arc<Review>,
    pub(super) state: Arc<AnyState>,
    pub(super) in_force: Arc<InForce>,
    decoded: Mutex<Vec<AnyDecoded>>,
}

/// What one member answered, as it would have alone.
pub(crate) struct Part<'a> {
    pub(crate) route: &'a Route,
    pub(crate) answer: Answer,
    pub(crate) latency: Duration,
}

impl Sitting {
    pub(super) fn open(
        body: Vec<u8>,
        state: Arc<AnyState>,
        in_force: Arc<InForce>,
    ) -> Result<Arc<Self>, String> {
        Ok(Arc::new(Self {
            review: read_review(body, in_force.settings.as_ref(), &mut |_| {})?,
            state,
            in_force,
            decoded: Mutex::default(),
        }))
    }

    /// The `T` under `location` in the object. Only the first member to ask has to `decode` it.
    pub(super) fn decoded<T: Send + Sync + 'static, E>(
        &self,
        location: &'static [&'static str],
        decode: impl FnOnce() -> Result<Decoded<T>, E>,
    ) -> Result<Arc<Decoded<T>>, E> {
        // If a project's `Deserialize` has panicked, the list is still whole.
        let mut all = self.decoded.lock().unwrap_or_else(PoisonError::into_inner);
        let mut here = all.iter().filter(|(place, _)| *place == location);
        if let Some(found) = here.find_map(|(_, value)| value.clone().downcast().ok()) {
            return Ok(found);
        }
        let value = Arc::new(decode()?);
        all.push((location, value.clone()));
        Ok(value)
    }

    /// Runs `routes` at the same time. Each has a task of its own, so that one which blocks its
    /// thread holds up neither the others nor the reply.
    pub(super) async fn ask<'a>(
        self: &Arc<Self>,
        routes: &[&'a Arc<Route>],
        deadline: Deadline,
    ) -> Vec<Part<'a>> {
        let (start, mut tasks) = (Instant::now(), JoinSet::new());
        for (index, &route) in routes.iter().enumerate() {
            let (route, sitting) = (route.clone(), self.clone());
            tasks.spawn(async move {
                let (input, start) = (Ok(Input::Shared(&sitting)), Instant::now());
                let deciding = route.decide(input, deadline, &sitting.state, &sitting.in_force);
                let (answer, was_crowded_out) = memory::noting_crowding(pin!(deciding)).await;
                let answer = answer.unless_crowded_out(was_crowded_out);
                (index, answer, start.elapsed())
            });
        }
        let mut answers: Vec<_> = routes.iter().map(|_| None).collect();
        while let Ok(Some(joined)) = timeout_at(deadline.with_grace(), tasks.join_next()).await {
            if let Ok((index, answer, latency)) = joined {
                answers[index] = Some((answer, latency));
            }
        }

        let mut parts = Vec::with_capacity(routes.len());
        for (&route, answer) in routes.iter().zip(answers) {
            let (answer, latency) = match answer {
                Some(answered) => answered,
                None => {
                    let failing = self.fail(route, Failure::late(deadline), deadline);
                    (failing.await, start.elapsed())
                }
            };
            parts.push(Part {
                route,
                answer,
                latency,
            });
        }
        parts
    }

    /// The answer of a member that gave no verdict. Its mode and exceptions still apply.
    pub(super) async fn fail(&self, route: &Route, why: Failure, deadline: Deadline) -> Answer {
        let input = Err((self.review.clone(), why));
        Box::pin(route.decide(input, deadline, &self.state, &self.in_force)).await
    }
}
