//! Moves one field between an object and the annotations.

use serde_json::Value;

use super::{ItemKey, Kept, pieces};
use crate::conversion::lazy_json::LazyJson;
use crate::conversion::path::{Path, PathSegment};
use crate::conversion::schema::Schema;
use crate::json::DecodeError;

type Result<T> = std::result::Result<T, DecodeError>;

pub(in crate::conversion) struct KeptField {
    /// Its path, as the annotations spell it.
    pub(in crate::conversion) name: String,
    pub(in crate::conversion) path: Path,
    pub(in crate::conversion) schema: Schema,
    /// One for each fan-out in the path.
    pub(in crate::conversion) item_keys: Vec<ItemKey>,
    /// How many of its parents after the last fan-out both versions have. If one of those has
    /// been deleted, the field went with it.
    pub(in crate::conversion) shared_parents: usize,
    /// No rule names it, so an edit may be what carries it over. What the edit sets then stands.
    pub(in crate::conversion) yields_to_edits: bool,
}

/// One field on its way back into one object.
struct Restoration<'a> {
    field: &'a KeptField,
    is_whole: bool,
    refused_any: bool,
}

impl KeptField {
    /// The object has the last word: what was kept for a field that it lacks is removed.
    pub(in crate::conversion) fn stow(
        &self,
        object: &mut LazyJson<'_>,
        kept: &mut Kept,
    ) -> Result<()> {
        match self.extract(object, &self.path, &self.item_keys)? {
            Some(value) => kept
                .0
                .insert(self.name.clone(), pieces::split(self, value)?),
            None => kept.0.remove(&self.name),
        };
        Ok(())
    }

    /// Takes the field out of `object`.
    pub(in crate::conversion) fn take(&self, object: &mut LazyJson<'_>) -> Result<Option<Value>> {
        let value = self.extract(object, &self.path, &self.item_keys)?;
        value.map(|it| it.decode()).transpose()
    }

    fn extract<'a>(
        &self,
        node: &mut LazyJson<'a>,
        steps: &[PathSegment],
        keys: &[ItemKey],
    ) -> Result<Option<LazyJson<'a>>> {
        let Some(fan_out) = steps.iter().position(PathSegment::fans_out) else {
            return node.take(steps, self.shared_parents);
        };
        let Some(container) = node.descend(&steps[..fan_out])? else {
            return Ok(None);
        };
        let mut by_item = Vec::new();
        for (key, item) in keys[0].label(container)? {
            let value = self.extract(item, &steps[fan_out + 1..], &keys[1..])?;
            by_item.extend(value.map(|value| (key.into(), value)));
        }
        Ok((!by_item.is_empty()).then_some(LazyJson::Object(by_item)))
    }

    /// Puts back what the schema allows, and returns whether that was everything. If it was not,
    /// the annotations stay, as they hold the only copy.
    pub(in crate::conversion) fn restore<'a>(
        &'a self,
        object: &mut LazyJson<'a>,
        kept: &mut Kept,
    ) -> Result<bool> {
        let Some(pieces) = kept.0.remove(&self.name) else {
            return Ok(true);
        };
        let is_restored = match pieces::join(&self.name, &pieces) {
            Ok(value) => self.put_back(object, value)?,
            Err(_) => false,
        };
        if !is_restored {
            kept.0.insert(self.name.clone(), pieces);
        }
        Ok(is_restored)
    }

    fn put_back<'a>(&'a self, object: &mut LazyJson<'a>, value: Value) -> Result<bool> {
        let mut restoration = Restoration {
            field: self,
            // Whatever is stored has a uid. Without one, this may be a piece of an apply.
            is_whole: object.entry("metadata")?.member("uid")?.is_some(),
            refused_any: false,
        };
        restoration.insert(object, &self.path, &self.item_keys, value)?;
        Ok(!restoration.refused_any)
    }
}

impl<'a> Restoration<'a> {
    fn insert(
        &mut self,
        node: &mut LazyJson<'a>,
        steps: &'a [PathSegment],
        keys: &[ItemKey],
        mut value: Value,
    ) -> Result<()> {
        let Some(fan_out) = steps.iter().position(PathSegment::fans_out) else {
            return self.set(node, steps, value);
        };
        let Some(container) = node.descend(&steps[..fan_out])? else {
            return Ok(());
        };
        for (key, item) in keys[0].label(container)? {
            if let Some(value) = value.get_mut(&key) {
                self.insert(item, &steps[fan_out + 1..], &keys[1..], value.take())?;
            }
        }
        Ok(())
    }

    fn set(
        &mut self,
        node: &mut LazyJson<'a>,
        fields: &'a [PathSegment],
        mut value: Value,
    ) -> Result<()> {
        let acceptable = |schema: &Schema, value: &Value| {
            schema.fits_type(value)
                && schema.fits_limits(value)
                && (!self.is_whole || schema.has_required(value))
        };
        let KeptField {
            schema,
            shared_parents,
            ..
        } = self.field;
        if self.field.yields_to_edits && node.descend(fields)?.is_some_and(|it| !it.is_null()) {
            return Ok(());
        }
        schema.prune(&mut value);
        if schema.first_unacceptable(&value, &acceptable).is_some() {
            self.refused_any = true;
            return Ok(());
        }
        let (shared, own) = fields.split_at(*shared_parents);
        match node.descend(shared)? {
            Some(parent) if !parent.is_null() => parent.put(own, LazyJson::of(&value)),
            _ => Ok(()),
        }
    }
}
