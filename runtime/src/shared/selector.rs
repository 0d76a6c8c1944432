//! Selectors: kubectl's syntax, the manifest's form, and matching.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

/// An object's labels.
pub type Labels = BTreeMap<String, String>;

/// Requirements that must all hold. The default selects everything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Selector {
    /// Requirements other than equality.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub match_expressions: Vec<Requirement>,
    /// Labels that must have these values.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub match_labels: Labels,
}

/// A test of one label.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Requirement {
    /// The label's key.
    pub key: String,
    /// The test.
    pub operator: Operator,
    /// The values for `In` and `NotIn`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
}

/// How a [`Requirement`] tests its label.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operator {
    /// Present, with one of the values.
    In,
    /// Absent, or with none of the values.
    NotIn,
    /// Present.
    Exists,
    /// Absent.
    DoesNotExist,
}

impl Requirement {
    /// Whether a label with this value, or none, passes.
    pub fn accepts(&self, value: Option<&String>) -> bool {
        match self.operator {
            Operator::In => value.is_some_and(|value| self.values.contains(value)),
            Operator::NotIn => value.is_none_or(|value| !self.values.contains(value)),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
        }
    }
}

impl Selector {
    /// Every requirement, `matchLabels` included.
    pub fn requirements(&self) -> impl Iterator<Item = Requirement> {
        let equalities = self.match_labels.iter().map(|(key, value)| Requirement {
            key: key.clone(),
            operator: Operator::In,
            values: vec![value.clone()],
        });
        equalities.chain(self.match_expressions.iter().cloned())
    }

    /// Whether `labels` meet every requirement.
    pub fn matches(&self, labels: &Labels) -> bool {
        self.requirements()
            .all(|requirement| requirement.accepts(labels.get(&requirement.key)))
    }

    /// Adds the requirements of `other`.
    pub fn and(&mut self, other: &Self) {
        self.match_expressions
            .extend(other.match_expressions.iter().cloned());
        for (key, value) in &other.match_labels {
            if self
                .match_labels
                .entry(key.clone())
                .or_insert_with(|| value.clone())
                != value
            {
                self.match_expressions.push(Requirement {
                    key: key.clone(),
                    operator: Operator::In,
                    values: vec![value.clone()],
                });
            }
        }
    }

    /// Parses what `kubectl get -l` takes: `a=b,c!=d,e in (f, g),h notin (i),j,!k`. Keys and
    /// values may be any text, as in a field selector.
    pub fn parse(text: &str) -> Result<Self> {
        let mut in_parentheses = false;
        let terms = text.split(|c| {
            in_parentheses = (in_parentheses || c == '(') && c != ')';
            c == ',' && !in_parentheses
        });
        let mut selector = Self::default();
        for term in terms {
            selector.and(&parse_term(term.trim())?);
        }
        Ok(selector)
    }
}

fn parse_term(term: &str) -> Result<Selector> {
    let requirement = |key: &str, operator, values: Vec<&str>| Selector {
        match_expressions: vec![Requirement {
            key: key.trim().into(),
            operator,
            values: values.iter().map(|value| value.trim().into()).collect(),
        }],
        ..Selector::default()
    };
    Ok(if let Some((head, rest)) = term.split_once('(') {
        let values = rest
            .strip_suffix(')')
            .with_context(|| format!("`{term}` must end with `)`; close its list"))?;
        ensure!(
            !values.trim().is_empty(),
            "`{term}` lists no values; add one, or test for the key alone"
        );
        match head.split_whitespace().collect::<Vec<_>>()[..] {
            [key, word] if word.eq_ignore_ascii_case("in") => {
                requirement(key, Operator::In, values.split(',').collect())
            }
            [key, word] if word.eq_ignore_ascii_case("notin") => {
                requirement(key, Operator::NotIn, values.split(',').collect())
            }
            _ => {
                bail!("`{term}` is not a requirement; write `key in (a, b)` or `key notin (a, b)`")
            }
        }
    } else if let Some((key, value)) = term.split_once("!=") {
        requirement(key, Operator::NotIn, vec![value])
    } else if let Some((key, value)) = term.split_once("==").or_else(|| term.split_once('=')) {
        Selector {
            match_labels: [(key.trim().into(), value.trim().into())].into(),
            ..Selector::default()
        }
    } else if term.contains(['<', '>']) {
        bail!("`{term}` compares numbers; list the values, as in `key in (1, 2)`")
    } else if let Some(key) = term.strip_prefix('!') {
        requirement(key, Operator::DoesNotExist, vec![])
    } else {
        requirement(term, Operator::Exists, vec![])
    })
}
