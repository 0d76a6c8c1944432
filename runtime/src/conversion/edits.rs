//! Finds out, by running them, which fields a project's edits carry over.

use serde_json::{Value, json};

use super::fault::Fault;
use super::kept::{Kept, KeptField};
use super::lazy_json::LazyJson;
use super::leg::Leg;
use super::loss::Loss;
use super::path::{Path, PathSegment};
use super::plan::Plan;
use super::schema::{Schema, Type};
use super::version::Side;
use crate::panics;

/// Keeps those of `fields` that do not come back by themselves, and returns the fields that neither
/// come back nor can be kept. `converted` is what `leg` has made of `original`.
pub(super) fn keep_the_rest<'a>(
    leg: Leg<'a>,
    fields: &[&KeptField],
    mut original: LazyJson<'a>,
    converted: &mut LazyJson<'a>,
    kept: &mut Kept,
) -> Result<Vec<Loss>, Fault> {
    for field in fields {
        prune(leg, &field.path, converted)?;
    }
    for path in leg.unkept() {
        prune(leg, path, converted)?;
    }
    let back = Leg {
        from: leg.from.other(),
        ..leg
    };
    let mut returned = attempt(back, converted.clone()).unwrap_or(LazyJson::NULL);
    let mut losses = Vec::new();
    for path in leg.unkept() {
        if count(&mut returned, path)? < count(&mut original, path)? {
            losses.push(Loss::Dropped(path.to_string()));
        }
    }
    for field in fields {
        if field.take(&mut returned)? == field.take(&mut original.clone())? {
            kept.forget(&field.name);
        } else {
            field.stow(&mut original, kept)?;
        }
    }
    Ok(losses)
}

/// How many strings, numbers and booleans `object` has under `path`. An edit may respell a value, so
/// only a smaller count shows a loss.
fn count(object: &mut LazyJson<'_>, path: &Path) -> Result<usize, Fault> {
    fn leaves(value: &Value) -> usize {
        match value {
            Value::Null => 0,
            Value::Array(items) => items.iter().map(leaves).sum(),
            Value::Object(members) => members.values().map(leaves).sum(),
            _ => 1,
        }
    }
    let mut count = 0;
    object.for_each::<Fault>(path, &mut |value| {
        count += leaves(&value.decode()?);
        Ok(())
    })?;
    Ok(count)
}

/// Whether a sample value at `path` is removed by the edits, or changes what they do.
pub(super) fn make_use_of(plan: &Plan, from: Side, path: &Path) -> bool {
    let leg = Leg { plan, from };
    let version = plan.version(from);
    let nest = |inner, step: &PathSegment| match step {
        PathSegment::Field(name) => json!({name: inner}),
        PathSegment::Items => json!([inner]),
        PathSegment::Values => json!({"key": inner}),
    };
    let value = version.schema.at(path).map(sample).unwrap_or_default();
    let mut object = path.iter().rfold(value, nest);
    object["apiVersion"] = json!(version.api_version);
    object["kind"] = json!(version.kind);
    object["metadata"] = json!({"name": "sample"});

    let is_ignored = || {
        let mut without = LazyJson::of(&object);
        without.remove_all(path).ok()?;
        let mut with = attempt(leg, LazyJson::of(&object))?;
        let was_left = prune(leg, path, &mut with).ok()?;
        let results = [with, attempt(leg, without)?].map(|it| it.decode::<Value>().ok());
        Some(was_left && results[0] == results[1])
    };
    is_ignored() != Some(true)
}

/// Removes what is left of the field at `path`, as the API server would. True if anything was.
fn prune(leg: Leg<'_>, path: &Path, converted: &mut LazyJson<'_>) -> Result<bool, Fault> {
    let place = leg.plan.correspondence.translate(leg.from, path);
    let target = &leg.plan.version(leg.from.other()).schema;
    Ok(target.at(&place).is_none() && converted.remove_all(&place)?)
}

fn attempt<'a>(leg: Leg<'a>, mut object: LazyJson<'a>) -> Option<LazyJson<'a>> {
    panics::catch_now(|| leg.reshape(&mut object)).ok()?.ok()?;
    Some(object)
}

fn sample(schema: &Schema) -> Value {
    if let Some(value) = schema.r#enum.first() {
        return value.clone();
    }
    match schema.r#type {
        Some(Type::Object) => (schema.properties.iter())
            .map(|(name, schema)| (name.clone(), sample(schema)))
            .collect(),
        Some(Type::Array) => schema.items().map(sample).into_iter().collect(),
        Some(Type::Integer | Type::Number) => json!(1),
        Some(Type::Boolean) => json!(true),
        Some(Type::String) | None => json!("1"),
    }
}
