//! One webhook: runs its handler within the deadline and answers for whatever happens.

use std::any::TypeId;
use std::sync::{Arc, OnceLock};

use futures_util::future::BoxFuture;
use tokio::time::timeout_at;

use super::Deadline;
use super::answer::{Answer, Failure};
use super::envelope::{self, ReadObject};
use super::sitting::Sitting;
use super::{exceptions, reply};
use crate::client::describe;
use crate::handler::{Allow, AnyState, Cause, Denial, Notes, Refusal, Review};
use crate::panics;
use crate::policy::{AnySettings, InForce};
use crate::shared::policy::{Exception, Mode};

pub(crate) struct Route {
    pub(crate) path: &'static str,
    /// How a test finds the route of a function.
    #[cfg_attr(not(feature = "testing"), expect(dead_code))]
    pub(crate) handler: TypeId,
    /// Those of its webhooks.
    pub(crate) names: &'static [&'static str],
    pub(crate) is_mutator: bool,
    pub(crate) enforcement: Enforcement,
    /// The kinds of owner whose templates this webhook has admitted.
    pub(crate) trusted_owners: &'static [&'static str],
    /// Whether, on an update of a Pod, only its edits of the changed images count.
    pub(crate) has_image_updates: bool,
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

/// Where a handler's review comes from.
pub(super) enum Input<'a> {
    /// A call to its own path.
    Body(Vec<u8>),
    /// A call to its bundle, which has parsed the review.
    Shared(&'a Sitting),
}

pub(crate) struct Call<'a> {
    input: Input<'a>,
    state: &'a AnyState,
    settings: Option<&'a AnySettings>,
    pub(super) deadline: Deadline,
    pub(super) route: &'a Route,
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

    /// What the handler shares with the others of its bundle, if that was called.
    pub(super) fn sitting(&self) -> Option<&'a Sitting> {
        match self.input {
            Input::Body(_) => None,
            Input::Shared(sitting) => Some(sitting),
        }
    }

    pub(super) fn parse(self, read_object: ReadObject<'_>) -> Result<&'a Arc<Review>, Refusal> {
        match self.input {
            Input::Body(body) => {
                let review = read_review(body, self.settings, read_object);
                let review = review.map_err(Refusal::fault)?;
                Ok(self.review.get_or_init(|| review))
            }
            Input::Shared(Sitting { review, .. }) => {
                if let Some(object) = review.object() {
                    read_object(&mut object.reader());
                }
                Ok(review)
            }
        }
    }
}

/// The review in `body`, or why there is none.
pub(super) fn read_review(
    body: Vec<u8>,
    settings: Option<&AnySettings>,
    read_object: ReadObject<'_>,
) -> Result<Arc<Review>, String> {
    let mut review = envelope::parse(body, read_object)
        .map_err(|error| format!("the body is not an AdmissionReview: {error}"))?;
    review.fields.settings = settings.cloned();
    Ok(Arc::new(review))
}

impl Route {
    /// What a bundle calls it in denials.
    pub(super) fn name(&self) -> &'static str {
        self.names.first().copied().unwrap_or(self.path)
    }

    pub(crate) async fn answer(
        &self,
        body: Vec<u8>,
        deadline: Deadline,
        state: &AnyState,
    ) -> Answer {
        let in_force = state.policy.current();
        (self.decide(Ok(Input::Body(body)), deadline, state, &in_force)).await
    }

    /// Runs the handler on `input`, and applies the policy to what comes of it. An `Err` is the
    /// review of a bundle that got no verdict from the handler, and why.
    pub(super) async fn decide(
        &self,
        input: Result<Input<'_>, (Arc<Review>, Failure)>,
        deadline: Deadline,
        state: &AnyState,
        in_force: &InForce,
    ) -> Answer {
        let treatment = in_force.policy.treatments.get(self.path);
        let (mode, exceptions) =
            treatment.map_or((Mode::Enforce, &[][..]), |it| (it.mode, &it.exceptions));
        let (review, mut judgement) = match input {
            Ok(input) => {
                let review = match &input {
                    Input::Body(_) => OnceLock::new(),
                    Input::Shared(sitting) => sitting.review.clone().into(),
                };
                let call = Call {
                    input,
                    state,
                    settings: in_force.settings.as_ref(),
                    deadline,
                    route: self,
                    review: &review,
                };
                let judgement = match mode {
                    Mode::Off => {
                        Judgement::of(call.parse(&mut |_| {}).map(|_| Admitted::default()))
                    }
                    Mode::Enforce | Mode::Warn => self.judge(call).await,
                };
                (review.into_inner(), judgement)
            }
            Err((review, _)) if mode == Mode::Off => return Answer::off(review),
            Err((review, failure)) => (Some(review), Judgement::Failed(failure)),
        };

        if let Some(review) = review
            .as_ref()
            .filter(|_| !exceptions.is_empty() && judgement.has_effect())
        {
            let finding = Box::pin(exceptions::covering(exceptions, review, &state.client));
            // If the owner is unknown, the judgement stands.
            match timeout_at(deadline.at, finding)
                .await
                .unwrap_or_else(|late| Err(late.into()))
            {
                Ok(Some(exception)) => return judgement.excused(review.clone(), exception),
                Ok(None) => {}
                Err(error) => {
                    let warning = format!(
                        "cannot tell whether an exception applies: {}",
                        describe(&error)
                    );
                    tracing::warn!(webhook = self.path, warning);
                    if let Judgement::Denied(_, notes) = &mut judgement {
                        notes.warnings.push(warning);
                    }
                }
            }
        }
        let enforcement = if mode == Mode::Enforce {
            self.enforcement
        } else {
            Enforcement::Warn
        };
        match judgement {
            Judgement::Admitted(_) if mode == Mode::Off => Answer::off(parsed(review)),
            Judgement::Admitted(admitted) => Answer::admitted(parsed(review), admitted),
            Judgement::Denied(denial, notes) => {
                Answer::denied(parsed(review), denial, notes, enforcement)
            }
            Judgement::Failed(failure) => Answer::failed(review, failure, enforcement),
        }
    }

    async fn judge(&self, call: Call<'_>) -> Judgement {
        let deadline = call.deadline;
        match timeout_at(deadline.at, panics::catch((self.judge)(call))).await {
            Ok(Ok(ruling)) => Judgement::of(ruling),
            Ok(Err(panic)) => Judgement::Failed(Failure::quoting(
                format!("the handler panicked{}", panic.at),
                panic.message,
                Notes::default(),
            )),
            Err(_) => Judgement::Failed(Failure::late(deadline)),
        }
    }
}

/// What came of running a handler, before the policy has its say.
enum Judgement {
    Admitted(Admitted),
    Denied(Denial, Notes),
    Failed(Failure),
}

impl Judgement {
    fn of(ruling: Ruling) -> Self {
        match ruling {
            Ok(admitted) => Self::Admitted(admitted),
            Err(Refusal { cause, notes }) => match cause {
                Cause::Denied(denial) => Self::Denied(denial, notes),
                Cause::Error(error) => Self::Failed(Failure::quoting(
                    "the handler failed".into(),
                    describe(&error),
                    notes,
                )),
                Cause::Fault(message) => Self::Failed(Failure::new(message)),
            },
        }
    }

    /// Whether it would do anything but admit the object as it is.
    fn has_effect(&self) -> bool {
        !matches!(self, Self::Admitted(Admitted { patch: None, .. }))
    }

    fn excused(self, review: Arc<Review>, exception: &Exception) -> Answer {
        let otherwise = match self {
            Self::Admitted(_) => Failure::new("be changed".into()),
            Self::Denied(denial, notes) => Failure::quoting(
                "be denied".into(),
                reply::message_of(&review, &denial),
                notes,
            ),
            Self::Failed(failure) => failure.introduced_by("fail"),
        };
        Answer::excepted(review, exception, otherwise)
    }
}

fn parsed(review: Option<Arc<Review>>) -> Arc<Review> {
    review.expect("a handler runs only after its review is parsed")
}
