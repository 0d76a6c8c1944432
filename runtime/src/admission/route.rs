//! One webhook: runs its handler within the deadline and answers for whatever happens.

use std::any::TypeId;
use std::sync::{Arc, OnceLock};

use super::reply::Status;
use futures_util::future::BoxFuture;
use tokio::time::timeout_at;

use super::Deadline;
use super::answer::{Answer, Failure};
use super::envelope::{self, ReadObject};
use super::exceptions;
use crate::client::describe;
use crate::handler::{Allow, AnyState, Cause, Denial, Notes, Refusal, Review};
use crate::panics;
use crate::policy::AnySettings;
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
    settings: Option<&'a AnySettings>,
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
        let mut review = envelope::parse(self.body, read_object).map_err(|error| {
            Refusal::fault(format_args!("the body is not an AdmissionReview: {error}"))
        })?;
        review.fields.settings = self.settings.cloned();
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
        let (in_force, review) = (state.policy.current(), OnceLock::new());
        let treatment = in_force.policy.treatments.get(self.path);
        let (mode, exceptions) =
            treatment.map_or((Mode::Enforce, &[][..]), |it| (it.mode, &it.exceptions));
        let call = Call {
            body,
            state,
            settings: in_force.settings.as_ref(),
            deadline,
            trusted_owners: self.trusted_owners,
            review: &review,
        };
        let mut judgement = match mode {
            Mode::Off => Judgement::of(call.parse(&mut |_| {}).map(|_| Admitted::default())),
            Mode::Enforce | Mode::Warn => self.judge(call).await,
        };
        let review = review.into_inner();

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
            Err(_) => Judgement::Failed(Failure::new(format!(
                "the handler did not finish within the timeout of {:?}",
                deadline.timeout
            ))),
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
                Status::of_denial(&review, &denial).message,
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
