//! Paths such as `spec.ports[].name`.

use std::fmt::{self, Display};
use std::ops::Deref;

use anyhow::{Context, ensure};

/// The top-level fields that every object has, and that no rule may name.
pub(crate) const STANDARD_FIELDS: [&str; 3] = ["apiVersion", "kind", "metadata"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum PathSegment {
    Field(String),
    /// Every item of a list.
    Items,
    /// Every value of a map.
    Values,
}

impl PathSegment {
    pub(super) fn field(&self) -> Option<&str> {
        match self {
            Self::Field(name) => Some(name),
            Self::Items | Self::Values => None,
        }
    }

    pub(super) fn fans_out(&self) -> bool {
        self.field().is_none()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Path(Vec<PathSegment>);

impl Path {
    /// What stands between brackets is passed over: see [`bracketed`].
    pub(super) fn parse(text: &str) -> anyhow::Result<Self> {
        let malformed = || format!("{text:?} is not a path such as spec.ports[].name");
        let mut steps = Vec::new();
        for part in text.split('.') {
            let mut pieces = part.split('[');
            steps.push(match pieces.next().filter(|name| !name.is_empty()) {
                Some("*") => PathSegment::Values,
                name => PathSegment::Field(name.with_context(malformed)?.to_owned()),
            });
            for piece in pieces {
                ensure!(piece.ends_with(']'), malformed());
                steps.push(PathSegment::Items);
            }
        }
        let top = steps[0].field().with_context(malformed)?;
        ensure!(
            !STANDARD_FIELDS.contains(&top),
            "{text} is the same in every version, so no rule may name it"
        );
        Ok(Self(steps))
    }

    pub(crate) fn join(&self, steps: &[PathSegment]) -> Self {
        Self([&self.0, steps].concat())
    }

    pub(super) fn prefix(&self, length: usize) -> Self {
        Self(self[..length].to_vec())
    }

    /// The length of each prefix that ends in a list's items or a map's values.
    pub(super) fn fan_outs(&self) -> impl Iterator<Item = usize> {
        (1..=self.len()).filter(|length| self[length - 1].fans_out())
    }

    /// The steps up to the last fan-out, and the plain fields after it.
    pub(super) fn split_scope(&self) -> (&[PathSegment], &[PathSegment]) {
        self.split_at(self.fan_outs().last().unwrap_or(0))
    }
}

/// What stands between each pair of brackets in the text of a path.
pub(super) fn bracketed(text: &str) -> impl Iterator<Item = &str> {
    text.split(['[', ']']).skip(1).step_by(2)
}

impl Deref for Path {
    type Target = [PathSegment];

    fn deref(&self) -> &[PathSegment] {
        &self.0
    }
}

impl Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.iter().enumerate() {
            match step {
                PathSegment::Field(name) if position == 0 => f.write_str(name)?,
                PathSegment::Field(name) => write!(f, ".{name}")?,
                PathSegment::Items => f.write_str("[]")?,
                PathSegment::Values => f.write_str(".*")?,
            }
        }
        Ok(())
    }
}
