//! `kb-rs audit`: trying what a real cluster holds.
//!
//! Two servers run. The strict one has only the policy's settings, and tells what breaks a rule.
//! The other has the whole policy, and tells what would be blocked.

mod discovery;
mod owners;
mod report;

use std::rc::Rc;

use anyhow::Result;
use serde_json::Value;

use self::owners::{Owners, account_for, controller_of};
pub use self::report::Report;
use self::report::{Moment, Outcome};
use super::apiserver::edit::Edit;
use super::decision::{Call, Decision, Ruling};
use super::kinds::{Kinds, Target};
use super::live::{Live, WITHHELD};
use super::review::User;
use super::trial::{Shape, Stored, Trial, Webhooks};
use super::world::read_of;
use crate::console::Progress;
use crate::model::rule::Rule;
use crate::model::webhook::Enforcement;

/// Tries the objects of `live`, or those in one `namespace`, against the webhooks as they are
/// `in_force`, and as they are when `strict`.
pub fn audit(
    live: &Live,
    namespace: Option<&str>,
    kinds: &Kinds,
    strict: &Webhooks,
    in_force: &Webhooks,
) -> Result<Report> {
    let shape = Shape {
        operation: None,
        namespace: None,
        user: User::new("kb-rs-audit".into(), Vec::new()),
    };
    let mut run = Run {
        live,
        user: &shape.user,
        strict: Trial::on(live, strict, kinds, &shape)?,
        in_force: Trial::on(live, in_force, kinds, &shape)?,
        owners: Owners::new(live),
        report: Report::default(),
    };
    let registrations = strict.blueprint.registrations.iter();
    let mut rules: Vec<Rule> = registrations
        .flat_map(|it| it.webhook.rules.clone())
        .collect();
    if run.strict.follows_workloads() {
        rules.extend(discovery::workload_rules());
    }
    for target in discovery::named_by(&rules, live, kinds, &mut run.report)? {
        if namespace.is_none() || target.resource.namespaced {
            run.list(&Rc::new(target), namespace)?;
        }
    }
    run.report.note_exceptions(in_force);
    Ok(run.report)
}

struct Run<'a> {
    live: &'a Live,
    /// Who writes what no built-in controller does.
    user: &'a User,
    strict: Trial<'a>,
    in_force: Trial<'a>,
    owners: Owners<'a>,
    report: Report,
}

impl<'a> Run<'a> {
    fn list(&mut self, target: &Rc<Target<'a>>, namespace: Option<&str>) -> Result<()> {
        let (live, resource) = (self.live, &target.resource);
        let read = read_of(
            &resource.object_api_version,
            &resource.plural,
            namespace,
            None,
        );
        let name = resource.crd_name().trim_end_matches('.').to_owned();
        let (mut listing, mut progress) = (live.list(&read), None);
        while let Some(page) = listing.next() {
            let page = page.unwrap_or_else(|error| {
                self.report.add_unread(name.clone(), &error);
                Vec::new()
            });
            let total = page.len() as u64 + listing.remaining;
            let progress = progress.get_or_insert_with(|| Progress::new(&name, total));
            for mut object in page {
                live.secrecy.note(&read);
                if account_for(&object).is_some() {
                    // Its Pods' handlers are about to ask for it.
                    live.keep(&read, &object);
                }
                if !is_history(&object) {
                    target.decode(&mut object);
                    self.judge(target, object)?;
                }
                progress.advance(1);
            }
        }
        Ok(())
    }

    fn judge(&mut self, target: &Rc<Target<'a>>, object: Value) -> Result<()> {
        let controller = controller_of(&object);
        let account = controller.and_then(account_for);
        let makes_pods = account_for(&object).is_some() && !is_finished(&object);
        // An operator's Pod has no template that kb-rs could read, so it stands for its successor.
        let is_own_template =
            target.resource.is("", "pods") && controller.is_some() && account.is_none();
        let stored = Stored {
            target: target.clone(),
            user: account.map_or_else(|| self.user.clone(), User::controller),
            object,
        };

        let mut as_rules = vec![self.strict.recreate(&stored)?, self.strict.touch(&stored)?];
        let mut in_force = vec![(Moment::Update, self.in_force.touch(&stored)?)];
        if makes_pods {
            as_rules.extend(self.strict.renew(&stored)?);
            let renewed = self.in_force.renew(&stored)?.into_iter();
            in_force.extend(renewed.map(|decision| match &*decision.subject.kind {
                // Only an update of a Deployment leads to a new one.
                "ReplicaSet" => (Moment::Update, decision),
                _ => (Moment::Replacement, decision),
            }));
        } else if is_own_template {
            in_force.push((Moment::Replacement, self.in_force.recreate(&stored)?));
        }

        self.report.objects += 1;
        let as_rules = as_rules.iter().map(|decision| (None, decision));
        let in_force = in_force
            .iter()
            .map(|(moment, decision)| (Some(*moment), decision));
        for (moment, decision) in as_rules.chain(in_force) {
            self.record(&stored.object, decision, moment);
        }
        Ok(())
    }

    /// `moment` is when the request would be made, if `decision` is under the whole policy.
    fn record(&mut self, object: &Value, decision: &Decision, moment: Option<Moment>) {
        for call in &decision.calls {
            let Some((outcome, mut reasons)) = outcome_of(call, moment) else {
                continue;
            };
            // A handler can spell a value in too many ways for a search to find it.
            if self.live.secrecy.is_needed() {
                reasons = vec![WITHHELD.into()];
            }
            let (lineage, webhook) = (self.owners.lineage(object), &call.registration.webhook.name);
            (self.report).add(lineage, webhook, outcome, &decision.subject.kind, reasons);
        }
    }
}

fn outcome_of(call: &Call, moment: Option<Moment>) -> Option<(Outcome, Vec<String>)> {
    // No policy can undo a marker's `enforcement=warn`, so such a verdict is read from the warnings.
    let warned = |outcome, prefix: &str| {
        let reasons = call
            .warnings
            .iter()
            .filter_map(|it| it.strip_prefix(prefix));
        let reasons: Vec<_> = reasons.map(str::to_owned).collect();
        (!reasons.is_empty()).then_some((outcome, reasons))
    };
    let outcome = match (call.ruling, moment) {
        (Ruling::Denied | Ruling::Failed, Some(moment)) => Outcome::Blocked(moment),
        (Ruling::Denied, None) => Outcome::Breaks,
        (Ruling::Undetermined, _) | (Ruling::Failed | Ruling::Ignored, None) => Outcome::Unchecked,
        (_, None) if call.registration.enforcement == Enforcement::Warn => {
            return warned(Outcome::Breaks, "would be denied: ")
                .or_else(|| warned(Outcome::Unchecked, "not checked: "));
        }
        _ => return None,
    };
    Some((outcome, call.reasons.clone()))
}

/// Whether it is a Pod or a Job that has run to its end.
fn is_finished(object: &Value) -> bool {
    match (object.text("apiVersion"), object.text("kind")) {
        ("v1", "Pod") => matches!(object.text("status.phase"), "Succeeded" | "Failed"),
        ("batch/v1", "Job") => (object.list("status.conditions").iter())
            .any(|it| matches!(it.text("type"), "Complete" | "Failed") && it["status"] == "True"),
        _ => false,
    }
}

/// Whether a workload keeps it only as a record. A workload that was fixed since is no violator.
fn is_history(object: &Value) -> bool {
    let is_scaled_away = object["kind"] == "ReplicaSet" && object["spec"]["replicas"] == 0;
    controller_of(object).and_then(account_for).is_some() && (is_scaled_away || is_finished(object))
}
