//! Findings summed up: in all, and by namespace and webhook.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};

use crate::console::{BOLD, DIM, counted, printable};
use crate::simulate::decision::{Call, Finding, Ruling, Verdict};

/// Counts of objects.
#[derive(Default)]
pub struct Tally {
    total: Counts,
    allowed: usize,
    invalid: usize,
    /// The files that were found in folders, and are no manifests.
    pub skipped_files: usize,
    /// By namespace, which cluster-scoped objects lack, and webhook.
    rows: BTreeMap<(Option<String>, String), Counts>,
}

#[derive(Default, Serialize)]
struct Counts {
    denied: usize,
    undetermined: usize,
    changed: usize,
    warned: usize,
}

impl Counts {
    /// Counts one object, by what `calls` did to it.
    fn add(&mut self, calls: &[&Call], is_allowed: bool) {
        let verdict = calls.iter().map(|call| call.ruling.verdict()).max();
        let is_warning = |call: &&Call| !call.warnings.is_empty() || call.ruling == Ruling::Ignored;
        self.denied += usize::from(verdict == Some(Verdict::Denied));
        self.undetermined += usize::from(verdict == Some(Verdict::Undetermined));
        self.changed += usize::from(is_allowed && calls.iter().any(|call| call.edit.is_some()));
        self.warned += usize::from(calls.iter().any(is_warning));
    }

    fn columns(&self) -> [usize; 4] {
        [self.denied, self.undetermined, self.changed, self.warned]
    }
}

impl Tally {
    /// Counts `finding`.
    pub fn add(&mut self, finding: &Finding) {
        if finding.verdict() == Verdict::Invalid {
            self.invalid += 1;
            return;
        }
        let is_allowed = finding.verdict() == Verdict::Allowed;
        let calls: Vec<_> = (finding.decisions().flat_map(|decision| &decision.calls))
            .filter(|call| call.ruling != Ruling::Skipped)
            .collect();
        self.allowed += usize::from(is_allowed);
        self.total.add(&calls, is_allowed);
        let names: BTreeSet<_> = calls
            .iter()
            .map(|call| &call.registration.webhook.name)
            .collect();
        for name in names {
            let mut own = calls.clone();
            own.retain(|call| call.registration.webhook.name == *name);
            let namespace = finding.decision.subject.namespace.clone();
            let row = self.rows.entry((namespace, name.clone())).or_default();
            row.add(&own, is_allowed);
        }
    }

    /// How many objects got `verdict`.
    pub fn count(&self, verdict: Verdict) -> usize {
        match verdict {
            Verdict::Allowed => self.allowed,
            Verdict::Denied => self.total.denied,
            Verdict::Invalid => self.invalid,
            Verdict::Undetermined => self.total.undetermined,
        }
    }

    /// How many objects got a warning.
    pub fn warned(&self) -> usize {
        self.total.warned
    }

    fn objects(&self) -> usize {
        self.allowed + self.invalid + self.total.denied + self.total.undetermined
    }

    /// The rows that count something.
    fn rows(&self) -> impl Iterator<Item = (Option<&str>, &str, &Counts)> {
        let rows = self
            .rows
            .iter()
            .filter(|(_, counts)| counts.columns() != [0; 4]);
        rows.map(|((namespace, webhook), counts)| (namespace.as_deref(), webhook.as_str(), counts))
    }

    /// The `summary` of `-o json`.
    pub fn as_json(&self) -> Value {
        let with = |mut fields: Value, counts: &Counts| {
            json_patch::merge(&mut fields, &json!(counts));
            fields
        };
        let rows = self.rows().map(|(namespace, webhook, counts)| {
            with(json!({"namespace": namespace, "webhook": webhook}), counts)
        });
        let mut summary = with(
            json!({"objects": self.objects(), "allowed": self.allowed, "invalid": self.invalid}),
            &self.total,
        );
        summary["skippedFiles"] = self.skipped_files.into();
        summary["byNamespaceAndWebhook"] = rows.collect();
        summary
    }

    fn write_table(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let heading = [
            "NAMESPACE",
            "DENIED",
            "UNDETERMINED",
            "CHANGED",
            "WARNED",
            "WEBHOOK",
        ];
        let mut table = vec![heading.map(str::to_owned)];
        table.extend(self.rows().map(|(namespace, webhook, counts)| {
            let [denied, undetermined, changed, warned] =
                counts.columns().map(|count| count.to_string());
            let namespace = printable(namespace.unwrap_or("(cluster)"));
            [
                namespace,
                denied,
                undetermined,
                changed,
                warned,
                webhook.to_owned(),
            ]
        }));
        let width = table
            .iter()
            .map(|row| row[0].len())
            .max()
            .unwrap_or_default();
        for (index, [namespace, denied, undetermined, changed, warned, webhook]) in
            table.iter().enumerate()
        {
            let style = if index == 0 {
                DIM
            } else {
                anstyle::Style::new()
            };
            writeln!(
                formatter,
                "{style}{namespace:width$}  {denied:>6}  {undetermined:>12}  {changed:>7}  \
                 {warned:>6}  {webhook}{style:#}"
            )?;
        }
        writeln!(formatter)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let objects = self.objects();
        if objects > 1 && self.rows().next().is_some() {
            self.write_table(formatter)?;
        }
        let objects = counted(objects, "object");
        write!(
            formatter,
            "{BOLD}{objects}:{BOLD:#} {} allowed",
            self.allowed
        )?;
        if self.total.changed > 0 {
            write!(formatter, " ({} with changes)", self.total.changed)?;
        }
        write!(formatter, ", {} denied", self.total.denied)?;
        if self.invalid > 0 {
            write!(formatter, ", {} invalid", self.invalid)?;
        }
        if self.total.undetermined > 0 {
            write!(formatter, ", {} undetermined", self.total.undetermined)?;
        }
        match self.skipped_files {
            0 => {}
            1 => write!(formatter, "; 1 other file was skipped")?,
            count => write!(formatter, "; {count} other files were skipped")?,
        }
        writeln!(formatter)
    }
}
