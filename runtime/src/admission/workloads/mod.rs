//! Runs handlers that take the Pod template of any built-in workload, and keeps them from the
//! requests where they would do harm.

mod ephemeral;
mod workload;

use k8s_openapi::api::core::v1::PodTemplateSpec;

use self::ephemeral::AsRegularContainers;
use self::workload::{Change, Workload};
use super::objects::edit;
use super::route::{Admitted, Call, Ruling};
use crate::handler::{
    Cause, Denial, Mutator, Operation, Refusal, Request, Validator, Verdict, allow,
};

pub(crate) async fn mutate<S, H>(handler: H, call: Call<'_>) -> Ruling
where
    S: 'static,
    H: for<'a> Mutator<'a, PodTemplateSpec, S>,
{
    let state = call.state();
    let review = call.parse(&mut |_| {})?;
    let Some(workload) = Workload::of(review)? else {
        return Ok(Admitted::default());
    };
    // An edit of an unchanged template would start a rollout that nobody asked for.
    let leave_alone = review.operation == Operation::Update
        && (workload.has_immutable_template() || workload.change()? == Change::Nothing);
    // A Deployment does not recognise a ReplicaSet that differs from it, and makes another.
    if leave_alone || workload.is_controlled_replica_set()? {
        return Ok(Admitted::default());
    }
    let mut template = workload.decode()?;
    let ruling = edit(
        handler,
        &mut template.value,
        workload.template,
        workload.location,
        review,
        state,
    )
    .await;
    with_full_paths(ruling, &workload)
}

/// Owner references are not looked at: any client can write them.
pub(crate) async fn validate<S, H>(handler: H, call: Call<'_>) -> Ruling
where
    S: 'static,
    H: for<'a> Validator<'a, PodTemplateSpec, S>,
{
    let state = call.state();
    let review = call.parse(&mut |_| {})?;
    let Some(workload) = Workload::of(review)? else {
        return Ok(Admitted::default());
    };
    let change = workload.change()?;
    if change == Change::Nothing {
        return Ok(Admitted::default());
    }
    let template = workload.decode()?;
    let request = Request::new(review.clone(), workload.location);
    let mut verdict = handler.call(&template.value, &request, state).await;

    if change == Change::PodLabelsOrAnnotations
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
