//! Webhooks made from closures. The closure is the state, and the handler calls it.

use kb_runtime::prelude::*;
use kb_runtime::testing::{Manifest, Outcome, Webhook};
use kb_runtime::{Routes, Startup};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::block_on;

pub type Edit<T> = Box<dyn Fn(&mut T) + Send + Sync>;
pub type Rule<T> = Box<dyn Fn(&T, &Request<T>) -> Verdict + Send + Sync>;

pub async fn apply_edit<T>(object: &mut T, _: &Request<T>, edit: &Edit<T>) -> Verdict {
    edit(object);
    Ok(allow())
}

pub async fn apply_rule<T>(object: &T, request: &Request<T>, rule: &Rule<T>) -> Verdict {
    rule(object, request)
}

pub fn with_state<H: 'static, S: Send + Sync + 'static>(
    handler: H,
    routes: Routes<S>,
    state: S,
) -> Webhook<S> {
    Webhook::new(handler, routes, async move |_: Startup| Ok(state))
}

pub fn mutator<T>(edit: impl Fn(&mut T) + Send + Sync + 'static) -> Webhook<Edit<T>>
where
    T: DeserializeOwned + Serialize + Send + Sync + 'static,
{
    with_state(
        apply_edit::<T>,
        Routes::new().mutating("/", apply_edit::<T>),
        Box::new(edit),
    )
}

pub fn validator<T>(
    rule: impl Fn(&T, &Request<T>) -> Verdict + Send + Sync + 'static,
) -> Webhook<Rule<T>>
where
    T: DeserializeOwned + Send + Sync + 'static,
{
    with_state(
        apply_rule::<T>,
        Routes::new().validating("/", apply_rule::<T>),
        Box::new(rule),
    )
}

/// Creates `object` through a mutator.
pub fn edited<T, Form>(
    object: impl Manifest<Form>,
    edit: impl Fn(&mut T) + Send + Sync + 'static,
) -> Outcome
where
    T: DeserializeOwned + Serialize + Send + Sync + 'static,
{
    block_on(mutator(edit).create(object))
}
