//! Runs handlers that take a request's whole object.

use std::any::type_name;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::image_updates;
use super::route::{Admitted, Call, Route, Ruling};
use crate::handler::{Mutator, Operation, Refusal, Request, Review, Validator};
use crate::json::{DecodeError, Decoded, Decoder, Text};
use crate::patch::{self, PatchError, Snapshot};

pub(crate) async fn validate<T, S, H>(handler: H, call: Call<'_>) -> Ruling
where
    T: DeserializeOwned + Send + Sync + 'static,
    S: 'static,
    H: for<'a> Validator<'a, T, S>,
{
    let state = call.state();
    let (own, shared);
    let (review, object) = match call.sitting() {
        None => {
            own = decode::<T>(call)?;
            (own.0, own.1.as_deref().ok_or_else(no_object)?)
        }
        Some(sitting) => {
            let review = &sitting.review;
            let text = match review.operation {
                Operation::Delete => review.old_object(),
                _ => review.object(),
            };
            let text = text.ok_or_else(no_object)?;
            shared = (sitting.decoded::<T, _>(&[], || text.decode()))
                .map_err(|error| undecodable(review, type_name::<T>(), &error))?;
            (review, &*shared)
        }
    };
    let request = Request::new(review.clone(), &[]);
    handler
        .call(&object.value, &request, state)
        .await
        .map(Admitted::from)
}

pub(crate) async fn mutate<T, S, H>(handler: H, call: Call<'_>) -> Ruling
where
    T: DeserializeOwned + Serialize,
    S: 'static,
    H: for<'a> Mutator<'a, T, S>,
{
    let (state, route) = (call.state(), call.route);
    let (review, object) = decode::<T>(call)?;
    match (object, review.object()) {
        (Some(mut object), Some(sent)) if review.operation != Operation::Delete => {
            edit(handler, &mut object.value, sent, &[], review, state, route).await
        }
        // A patch on a deletion is an error even under `failurePolicy: Ignore`.
        (Some(mut object), _) => {
            let request = Request::new(review.clone(), &[]);
            handler
                .call(&mut object.value, &request, state)
                .await
                .map(Admitted::from)
        }
        (None, _) if review.operation == Operation::Delete => Ok(Admitted::default()),
        (None, _) => Err(no_object()),
    }
}

/// Runs a mutator on `value`, decoded from `sent`, which lies under `location` in the object.
pub(super) async fn edit<T, S, H>(
    handler: H,
    value: &mut T,
    sent: Text<'_>,
    location: &'static [&'static str],
    review: &Arc<Review>,
    state: &S,
    route: &Route,
) -> Ruling
where
    T: Serialize,
    H: for<'a> Mutator<'a, T, S>,
{
    let before = Snapshot::of(value, review.size()).map_err(unpatchable)?;
    let request = Request::new(review.clone(), location);
    let allow = handler.call(value, &request, state).await?;
    let after = Snapshot::of(value, review.size()).map_err(unpatchable)?;
    let patch = if route.has_image_updates && image_updates::is_pod_update(review) {
        image_updates::patch(review, &after)
    } else {
        patch::between(&before, &after, sent, location)
    };
    let patch = patch.map_err(unpatchable)?;
    Ok(Admitted { allow, patch })
}

type Subject<T> = Option<Box<Decoded<T>>>;

/// The review and the handler's object: the stored one on a deletion, otherwise the new one.
/// The object is boxed because kinds run to kilobytes, which futures would copy about.
fn decode<T: DeserializeOwned>(call: Call<'_>) -> Result<(&Arc<Review>, Subject<T>), Refusal> {
    let mut object = None;
    let review = call.parse(&mut |reader| object = Some(Decoder::decode(reader).map(Box::new)))?;
    if review.operation == Operation::Delete {
        object = review.old_object().map(|old| old.decode().map(Box::new));
    }
    let object = object
        .transpose()
        .map_err(|error| undecodable(review, type_name::<T>(), &error))?;
    Ok((review, object))
}

pub(super) fn undecodable(review: &Review, type_name: &str, error: &DecodeError) -> Refusal {
    Refusal::fault(format_args!(
        "cannot decode the {} as {type_name}: {error}",
        review.kind.kind
    ))
}

pub(super) fn no_object() -> Refusal {
    Refusal::fault("the review has no object")
}

fn unpatchable(error: PatchError) -> Refusal {
    Refusal::fault(format_args!("cannot make a patch: {error}"))
}
