//! One webhook: runs its handler within the deadline and answers for whatever happens.

use std::any::TypeId;
use std::sync::{Arc, OnceLock};

use futures_util::future::BoxFuture;

use super::Deadline;
use super::answer::{Answer, Failure};
use super::envelope::{self, ReadObject};
use crate::client::describe;
use crate::handler::{Allow, AnyState, Cause, Notes, Refusal, Review};
use crate::panics;

pub(crate) struct Route {
    pub(crate) path: &'static str,
    /// How a test finds the route of a function.
    #[cfg_attr(not(feature = "testing"), expect(dead_code))]
    pub(crate) handler: TypeId,
    pub(crate) enforcement: Enforcement,
    /// The kinds of owner whose templates this webhook has admitted.
    pub(crate) trusted_owners: &'static [&'static str],
    pub(crate) judge: Judge,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Enforcement {
    Deny,
    Warn,
}

/// Decodes a call for a handler, and runs it.
pub(crate) type Judge = Box<dyn for<'a> Fn(Call<'a>) -> BoxFuture<'a, Ruling> + Send + Sync>;

pub(crate) type Ruling = Result<Admitted, Refusal>;

#[derive(Default)]
pub(crate) struct Admitted {
    pub(super) allow: Allow,
    pub(super) patch: Option<Vec<u8>>,
}

impl From<Allow> for Admitted {
    fn from(allow: Allow) -> Self {
        Self { allow, patch: None }
    }
}

pub(crate) struct Call<'a> {
    body: Vec<u8>,
    state: &'a AnyState,
    pub(super) deadline: Deadline,
    pub(super) trusted_owners: &'static [&'static str],
    /// Outlives the judge, so that a panic or a timeout can still be tied to its request.
    review: &'a OnceLock<Arc<Review>>,
}

impl<'a> Call<'a> {
    pub(super) fn state<S: 'static>(&self) -> &'a S {
        self.state
            .project
            .downcast_ref()
            .expect("routes and state are given together, with one type")
    }

    pub(super) fn client(&self) -> &'a kube::Client {
        &self.state.client
    }

    pub(super) fn parse(self, read_object: ReadObject<'_>) -> Result<&'a Arc<Review>, Refusal> {
        let review = envelope::parse(self.body, read_object).map_err(|error| {
            Refusal::fault(format_args!("the body is not an AdmissionReview: {error}"))
        })?;
        Ok(self.review.get_or_init(|| Arc::new(review)))
    }
}

impl Route {
    pub(crate) async fn answer(
        &self,
        body: Vec<u8>,
        deadline: Deadline,
        state: &AnyState,
    ) -> Answer {
        let review = OnceLock::new();
        let judging = panics::catch((self.judge)(Call {
            body,
            state,
            deadline,
            trusted_owners: self.trusted_owners,
            review: &review,
        }));
        let judged = tokio::time::timeout_at(deadline.at, judging).await;
        let review = review.into_inner();

        let failure = match judged {
            Ok(Ok(Ok(admitted))) => return Answer::admitted(parsed(review), admitted),
            Ok(Ok(Err(Refusal { cause, notes }))) => match cause {
                Cause::Denied(denial) => {
                    return Answer::denied(parsed(review), denial, notes, self.enforcement);
                }
                Cause::Error(error) => {
                    Failure::quoting("the handler failed".into(), describe(&error), notes)
                }
                Cause::Fault(message) => Failure::new(message),
            },
            Ok(Err(panic)) => Failure::quoting(
                format!("the handler panicked{}", panic.at),
                panic.message,
                Notes::default(),
            ),
            Err(_) => Failure::new(format!(
                "the handler did not finish within the timeout of {:?}",
                deadline.timeout
            )),
        };
        Answer::failed(review, failure, self.enforcement)
    }
}

fn parsed(review: Option<Arc<Review>>) -> Arc<Review> {
    review.expect("a handler runs only after its review is parsed")
}
