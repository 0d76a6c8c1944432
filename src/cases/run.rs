//! Trying each object of a case, with nothing left over from any other.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};

use super::expect::{Expectation, Mismatch, distinct, handler_of};
use super::file::Case;
use crate::input::Object;
use crate::project::built::Built;
use crate::project::policy::PolicyFile;
use crate::simulate::{Inputs, Kinds, Outcome, Trial, Webhooks};

/// The engine's advice names `try`'s flags. These are the same things in a case.
const KEYS_OF_FLAGS: [(&str, &str); 4] = [
    ("--whole-cluster", "`wholeCluster: true`"),
    ("--with", "`with`"),
    ("--old", "`old`"),
    (" in -f;", " in `object`;"),
];

/// A case that is checked against a server, and ready to run.
pub struct Runner<'a> {
    /// What it runs.
    pub case: &'a Case,
    pub(super) built: &'a Built,
    webhooks: Webhooks<'a>,
}

/// What came of one object of a case.
pub struct Tried {
    /// Which object it is, such as `Pod web (pods/web.yaml)`.
    pub title: String,
    /// An error says why the webhooks gave no answer that a case could expect.
    pub outcome: Result<Outcome, Vec<String>>,
}

impl<'a> Runner<'a> {
    /// Refuses a mistake in the policy of `case`, and a webhook that `built` does not have.
    pub fn new(case: &'a Case, built: &'a Built, default_policy: &PolicyFile) -> Result<Self> {
        let mut webhooks = built.under(case.policy.as_ref().unwrap_or(default_policy))?;
        let all = built.blueprint.governed();
        let find = |field: &str, name: &str| {
            handler_of(name, &all).with_context(|| case.place(field).to_string())
        };
        let mut kept: HashSet<_> = all.iter().map(|webhook| webhook.path).collect();
        if let Some(only) = &case.only {
            let paths = only.0.iter().map(|name| find("only", name));
            kept = paths.collect::<Result<_>>()?;
            ensure!(
                !kept.is_empty(),
                "{}: `only` names no webhook; name one, or leave it out",
                case.place("only")
            );
        }
        for (key, name) in case.expect.iter().flat_map(Expectation::webhooks) {
            let field = format!("expect.{key}[{name}]");
            ensure!(
                kept.contains(find(&field, name)?),
                "{}: `only` leaves {name} out; add it there",
                case.place(&field)
            );
        }
        (webhooks.blueprint.registrations).retain(|it| kept.contains(&*it.path));
        Ok(Self {
            case,
            built,
            webhooks,
        })
    }

    /// Tries the objects, one for each step.
    pub fn run(&self) -> impl Iterator<Item = Tried> {
        let reworded = |line: String| {
            (KEYS_OF_FLAGS.iter()).fold(line, |line, (flag, key)| line.replace(flag, key))
        };
        self.case.objects.iter().map(move |object| {
            let outcome = match self.try_alone(object) {
                Ok(outcome) if outcome.breakdowns.is_empty() => Ok(outcome),
                Ok(outcome) => Err(outcome.breakdowns),
                Err(error) => Err(vec![format!("{error:#}")]),
            };
            let subject = format!("{} {}", object.kind(), object.name());
            Tried {
                title: format!("{} ({})", subject.trim_end(), object.source),
                outcome: outcome.map_err(|lines| distinct(lines.into_iter().map(reworded))),
            }
        })
    }

    /// The server is new too, since a handler's state may remember what it has seen.
    fn try_alone(&self, object: &Object) -> Result<Outcome> {
        let (case, tried) = (self.case, vec![object.clone()]);
        let supplied = self.built.crds.iter().chain(&case.others);
        let kinds = Kinds::new(&self.webhooks.blueprint, supplied, &tried)?;
        let inputs = Inputs {
            tried,
            old: case.old.clone(),
            others: case.others.clone(),
            is_whole_cluster: case.is_whole_cluster,
        };
        let finding = Trial::start(&self.webhooks, &kinds, &case.shape, inputs)?.try_next()?;
        Ok(finding.context("nothing was tried")?.outcome())
    }

    /// How `tried` differs from what the case expects. It passes if there is nothing.
    pub fn mismatches(&self, tried: &Tried) -> Vec<Mismatch> {
        let expect = self.case.expect.as_ref();
        let got = match (&tried.outcome, expect) {
            (Ok(outcome), Some(expect)) => {
                return expect.compare(outcome, &self.built.blueprint.governed());
            }
            (Ok(_), None) => vec!["no `expect`; write one, or run `kb-rs test --record`".into()],
            (Err(breakdowns), _) => breakdowns.clone(),
        };
        vec![Mismatch {
            field: "expect".into(),
            expected: expect.map_or_else(|| "a verdict".into(), Expectation::verdict),
            got,
        }]
    }
}
