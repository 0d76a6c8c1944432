//! What markers need of label selectors besides parsing and matching: checks, and display.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use anyhow::{Error, Result, bail, ensure};

use super::names::{is_label_key, is_label_value};
pub use crate::shared::selector::{Labels, Operator, Requirement, Selector};

impl Selector {
    /// A key whose requirements contradict each other, so that nothing is selected.
    pub fn contradiction(&self) -> Option<String> {
        let mut by_key = BTreeMap::<_, Vec<_>>::new();
        for requirement in self.requirements() {
            by_key
                .entry(requirement.key.clone())
                .or_default()
                .push(requirement);
        }
        let unlisted = "any other value".to_owned();
        let satisfiable = |tests: &[Requirement]| {
            let mut candidates = tests
                .iter()
                .flat_map(|test| &test.values)
                .map(Some)
                .chain([None, Some(&unlisted)]);
            candidates.any(|value| tests.iter().all(|test| test.accepts(value)))
        };
        by_key
            .into_iter()
            .find(|(_, tests)| !satisfiable(tests))
            .map(|(key, _)| key)
    }

    /// Refuses what the API server would.
    pub fn validate(&self) -> Result<()> {
        for Requirement {
            key,
            operator,
            values,
        } in self.requirements()
        {
            ensure!(
                is_label_key(&key),
                "{key:?} is not a label key; use at most 63 letters, digits, `-`, `_` and `.`, \
                 after an optional `example.com/`"
            );
            let takes_values = matches!(operator, Operator::In | Operator::NotIn);
            ensure!(
                takes_values != values.is_empty(),
                "`{operator:?}` on {key:?} has the wrong values; give it {}",
                if takes_values { "one or more" } else { "none" }
            );
            if let Some(value) = values.iter().find(|value| !is_label_value(value)) {
                bail!(
                    "{value:?} is not a label value; use at most 63 letters, digits, `-`, `_` and \
                     `.`, with a letter or digit at both ends"
                );
            }
        }
        Ok(())
    }
}

impl FromStr for Selector {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let selector = Self::parse(text)?;
        selector.validate()?;
        Ok(selector)
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let equalities = self
            .match_labels
            .iter()
            .map(|(key, value)| format!("{key}={value}"));
        let others = self.match_expressions.iter().map(
            |Requirement {
                 key,
                 operator,
                 values,
             }| match operator {
                Operator::In => format!("{key} in ({})", values.join(", ")),
                Operator::NotIn => format!("{key} notin ({})", values.join(", ")),
                Operator::Exists => key.clone(),
                Operator::DoesNotExist => format!("!{key}"),
            },
        );
        formatter.write_str(&equalities.chain(others).collect::<Vec<_>>().join(", "))
    }
}

#[cfg(test)]
mod tests;
