//! Takes one object from a spoke to the hub, or from the hub to a spoke.

use super::correspondence::Pair;
use super::declaration::Rewrite;
use super::fault::Fault;
use super::kept::{Kept, KeptField};
use super::lazy_json::LazyJson;
use super::loss::Loss;
use super::path::Path;
use super::plan::Plan;
use super::version::Side;
use super::{edits, metadata};
use crate::json::DecodeError;

#[derive(Clone, Copy)]
pub(super) struct Leg<'a> {
    pub(super) plan: &'a Plan,
    pub(super) from: Side,
}

impl<'a> Leg<'a> {
    /// Returns what could not be carried over, or restored.
    pub(super) fn travel(
        self,
        object: &mut LazyJson<'a>,
        kept: &mut Kept,
    ) -> Result<Vec<Loss>, Fault> {
        // Kept fields leave first and return last, so their paths are those of their own version.
        for field in self.kept_fields(self.from).filter(|it| !it.yields_to_edits) {
            field.stow(object, kept)?;
        }
        for (_, path) in (self.plan.discarded.iter()).filter(|(side, _)| *side == self.from) {
            object.remove_all(path)?;
        }
        let unnamed: Vec<_> = self
            .kept_fields(self.from)
            .filter(|it| it.yields_to_edits)
            .collect();
        let relies_on_edits = !unnamed.is_empty() || self.unkept().next().is_some();
        let original = relies_on_edits.then(|| object.clone());
        self.reshape(object)?;
        let mut losses = match original {
            Some(original) => edits::keep_the_rest(self, &unnamed, original, object, kept)?,
            None => Vec::new(),
        };
        for field in self.kept_fields(self.from.other()) {
            if !field.restore(object, kept)? {
                losses.push(Loss::Invalid(field.name.clone()));
            }
        }
        Ok(losses)
    }

    /// Renames, converts and edits.
    pub(super) fn reshape(self, object: &mut LazyJson<'a>) -> Result<(), Fault> {
        let mut edits = self.plan.edits.iter().map(|edits| &edits[self.from]);
        if self.from == Side::Spoke {
            self.move_pairs(object)?;
            edits.try_for_each(|function| edit(function, object))
        } else {
            edits
                .rev()
                .try_for_each(|function| edit(function, object))?;
            self.move_pairs(object)
        }
    }

    /// The fields that this leg's edits must carry over.
    pub(super) fn unkept(self) -> impl Iterator<Item = &'a Path> {
        (self.plan.unkept.iter())
            .filter_map(move |(side, path)| (*side == self.from).then_some(path))
    }

    fn kept_fields(self, owner: Side) -> impl Iterator<Item = &'a KeptField> {
        (self.plan.kept.iter()).filter_map(move |(side, field)| (*side == owner).then_some(field))
    }

    /// Takes every value out, innermost first, before putting any back, outermost first. So
    /// fields can swap names, and a field can be renamed inside a list that is renamed too.
    fn move_pairs(self, object: &mut LazyJson<'a>) -> Result<(), Fault> {
        let pairs = &self.plan.correspondence.pairs;
        let mut taken = vec![Vec::new(); pairs.len()];
        for &index in self.plan.outermost_first[self.from].iter().rev() {
            taken[index] = self.take(&pairs[index], object)?;
        }
        for &index in &self.plan.outermost_first[self.from.other()] {
            let (scope, fields) = pairs[index].paths[self.from.other()].split_scope();
            let mut values = taken[index].drain(..);
            object.for_each::<DecodeError>(scope, &mut |item| match values.next().flatten() {
                Some(value) => item.put(fields, value),
                None => Ok(()),
            })?;
        }
        Ok(())
    }

    /// The converted value, if there is one, of each item that the pair's path goes through.
    fn take(
        self,
        pair: &Pair,
        object: &mut LazyJson<'a>,
    ) -> Result<Vec<Option<LazyJson<'a>>>, Fault> {
        let path = &pair.paths[self.from];
        let (scope, fields) = path.split_scope();
        // An emptied `spec` or `status` stays, as schemas often require it.
        let spared = usize::from(scope.is_empty());
        let mut values = Vec::new();
        object.for_each::<Fault>(scope, &mut |item| {
            values.push(match (item.take(fields, spared)?, &pair.rewrites) {
                (Some(value), Some(rewrites)) if !value.is_null() => {
                    let converted = rewrites[self.from](&value.text())
                        .map_err(|error| Fault::of_function(&error, Some(path)))?;
                    Some(LazyJson::Text(converted.into())).filter(|value| !value.is_null())
                }
                (value, _) => value,
            });
            Ok(())
        })?;
        Ok(values)
    }
}

fn edit(function: &Rewrite, object: &mut LazyJson<'_>) -> Result<(), Fault> {
    let edited = function(&object.text()).map_err(|error| Fault::of_function(&error, None))?;
    let original = std::mem::replace(object, LazyJson::Text(edited.into()));
    if object.members()?.is_none() {
        return Err(Fault::new("the conversion function left no object".into()));
    }
    Ok(metadata::carry_over(original, object)?)
}
