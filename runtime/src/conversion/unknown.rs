//! Finds a field that this server's types lack. The API server prunes what it sends, so such a
//! field comes from a newer CRD.

use super::lazy_json::LazyJson;
use super::path::{Path, PathSegment};
use super::schema::Schema;
use crate::json::{DecodeError, Reader};

pub(super) fn first(
    schema: &Schema,
    object: &mut LazyJson<'_>,
) -> Result<Option<Path>, DecodeError> {
    for (name, value) in object.members()?.into_iter().flatten() {
        if schema.member(name).is_some_and(Schema::allows_anything) {
            continue;
        }
        if let Some(mut steps) = in_member(schema, name, &mut Reader::new(&value.text()))? {
            steps.reverse();
            return Ok(Some(Path::default().join(&steps)));
        }
    }
    Ok(None)
}

/// The steps to the field, last first.
type Found = Result<Option<Vec<PathSegment>>, DecodeError>;

fn in_member(parent: &Schema, name: &str, reader: &mut Reader<'_>) -> Found {
    let Some(schema) = parent.member(name) else {
        return Ok(Some(vec![PathSegment::Field(name.to_owned())]));
    };
    Ok(in_value(schema, reader)?.map(|mut steps| {
        // A map's keys are the user's text, which stays out of logs.
        steps.push(if parent.properties.contains_key(name) {
            PathSegment::Field(name.to_owned())
        } else {
            PathSegment::Values
        });
        steps
    }))
}

fn in_value(schema: &Schema, reader: &mut Reader<'_>) -> Found {
    let mut first = true;
    if schema.allows_anything() {
        reader.skip()?;
    } else if reader.take(b'{') {
        while let Some(name) = reader.next_key(std::mem::take(&mut first))? {
            if let Some(steps) = in_member(schema, &name, reader)? {
                return Ok(Some(steps));
            }
        }
    } else if let Some(items) = schema.items()
        && reader.take(b'[')
    {
        while reader.next_item(std::mem::take(&mut first))? {
            if let Some(mut steps) = in_value(items, reader)? {
                steps.push(PathSegment::Items);
                return Ok(Some(steps));
            }
        }
    } else {
        reader.skip()?;
    }
    Ok(None)
}
