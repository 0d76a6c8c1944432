//! Runs handlers that take the Pod template of any built-in workload, and keeps them from the
//! requests where they would do harm.
//!
//! Whatever decodes or clones a whole template is generic or `#[inline]`, so that only projects
//! with such handlers compile it. It would double this crate's build time.

mod ephemeral;
mod inherited;
mod owners;
mod workload;

use std::sync::Arc;

pub(super) use self::owners::Owners;
use k8s_openapi::api::core::v1::PodTemplateSpec;
use tokio::time::{Instant, timeout};

use self::ephemeral::AsRegularContainers;
use self::owners::is_from_controller;
use self::workload::{TemplateChange, Workload};
use super::image_updates::is_pod_update;
use super::objects::edit;
use super::route::{Admitted, Call, Ruling};
use crate::client::describe;
use crate::handler::{
    Baseline, Cause, Denial, Mutator, Operation, Refusal, Request, Validator, Verdict, allow,
};

pub(crate) async fn mutate<S, H>(handler: H, call: Call<'_>) -> Ruling
where
    S: 'static,
    H: for<'a> Mutator<'a, PodTemplateSpec, S>,
{
    let (state, route) = (call.state(), call.route);
    let review = call.parse(&mut |_| {})?;
    let Some(workload) = Workload::of(review)? else {
        return Ok(Admitted::default());
    };
    let is_frozen =
        workload.has_immutable_template() && !(route.has_image_updates && is_pod_update(review));
    // An edit of an unchanged template would start a rollout that nobody asked for.
    let leave_alone = review.operation == Operation::Update
        && (is_frozen || workload.change()? == TemplateChange::Nothing);
    // A Deployment does not recognise a ReplicaSet that differs from it, and makes another.
    if leave_alone || workload.is_controlled_replica_set()? {
        return Ok(Admitted::default());
    }
    let mut template = Box::new(workload.decode()?);
    let ruling = edit(
        handler,
        &mut template.value,
        workload.template,
        workload.location,
        review,
        state,
        route,
    )
    .await;
    with_full_paths(ruling, &workload)
}

pub(crate) async fn validate<S, H>(handler: H, call: Call<'_>) -> Ruling
where
    S: 'static,
    H: for<'a> Validator<'a, PodTemplateSpec, S>,
{
    let (state, client) = (call.state(), call.client());
    let (deadline, trusted_owners) = (call.deadline, call.route.trusted_owners);
    let sitting = call.sitting();
    let review = call.parse(&mut |_| {})?;
    // A controller's revision copies a template that has been admitted.
    if review.is_kind("apps", "ControllerRevision") && is_from_controller(review) {
        return Ok(Admitted::default());
    }
    let Some(workload) = Workload::of(review)? else {
        return Ok(Admitted::default());
    };
    let change = workload.change()?;
    if change == TemplateChange::Nothing {
        return Ok(Admitted::default());
    }
    let template = match sitting {
        Some(sitting) => sitting.decoded(workload.location, || workload.decode())?,
        None => Arc::new(workload.decode()?),
    };
    let request = Request::new(review.clone(), workload.location);
    let mut verdict = handler.call(&template.value, &request, state).await;

    if denial_in(&verdict).is_some()
        && is_from_controller(review)
        && !request.take_violations().is_empty()
    {
        // If the owner is unknown, the denial stands. A failure, and so a missed deadline too,
        // would admit the object under `failurePolicy: Ignore`.
        let patience = deadline.at.saturating_duration_since(Instant::now()) / 2;
        let finding = inherited::violations(handler, state, review, client, trusted_owners);
        let found = timeout(patience, Box::pin(finding)).await;
        match found.unwrap_or_else(|_| Err(anyhow::anyhow!("the owner was not read in time"))) {
            Ok(inherited) if inherited.is_empty() => {}
            Ok(inherited) => {
                let request = Request::new(review.clone(), workload.location)
                    .against(Baseline::Inherited(inherited));
                verdict = handler.call(&template.value, &request, state).await;
            }
            Err(error) => {
                let warning = format!("every violation counts as new: {}", describe(&error));
                tracing::warn!(
                    namespace = review.namespace(),
                    name = review.name(),
                    warning
                );
                verdict = verdict.map_err(|refusal| refusal.warn(warning));
            }
        }
    }

    if change == TemplateChange::PodLabelsOrAnnotations
        && let Some(denial) = denial_in(&verdict)
        && let Some(old) = request.old_object()?
        && denial_in(&handler.call(old, &request, state).await) == Some(denial)
    {
        // Controllers relabel running Pods. One that predates the rule is no worse for it.
        verdict = Ok(allow());
    }

    if verdict.is_ok()
        && let Some(view) = AsRegularContainers::of(&template.value, &request)?
        && let Err(mut refusal) = handler.call(&view.template, &request, state).await
    {
        rename_fields(&mut refusal, |field| view.true_path(field));
        verdict = Err(refusal);
    }

    with_full_paths(verdict.map(Admitted::from), &workload)
}

fn with_full_paths(mut ruling: Ruling, workload: &Workload<'_>) -> Ruling {
    if let Err(refusal) = &mut ruling {
        rename_fields(refusal, |field| workload.full_path(field));
    }
    ruling
}

fn denial_in(verdict: &Verdict) -> Option<&Denial> {
    match verdict {
        Err(Refusal {
            cause: Cause::Denied(denial),
            ..
        }) => Some(denial),
        _ => None,
    }
}

fn rename_fields(refusal: &mut Refusal, rename: impl Fn(&str) -> String) {
    if let Cause::Denied(denial) = &mut refusal.cause {
        for error in &mut denial.fields {
            error.field = rename(&error.field);
        }
    }
}
