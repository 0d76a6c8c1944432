//! Splits a kept field into annotations, and joins them again.
//!
//! When a field manager stops applying a field, the API server works out what to remove in each
//! version that has a manager, by which fields are present and not by their values. So each part
//! that can be removed needs an annotation of its own, or it would come back.

use ring::digest::{SHA256, digest};
use serde_json::Value;

use super::KeptField;
use crate::conversion::lazy_json::LazyJson;
use crate::conversion::schema::Schema;
use crate::json::{DecodeError, Text};

pub(super) const PREFIX: &str = "kept.kb-rs/";

/// A field with more parts goes into one annotation, as their keys would use up the room.
const MOST_PIECES: usize = 64;
/// The API server's limit on what follows the prefix.
const LONGEST_NAME: usize = 63;

/// One annotation.
pub(super) struct Piece {
    pub(super) key: String,
    pub(super) json: String,
}

impl Piece {
    /// `trail` is the field's path, and then the keys that lead to `value`.
    fn new(trail: &[String], value: LazyJson<'_>) -> Self {
        let wrap = |inner, key: &String| LazyJson::Object(vec![(key.clone().into(), inner)]);
        Self {
            key: format!("{PREFIX}{}", legal_name(trail)),
            json: trail.iter().rfold(value, wrap).text().into_owned(),
        }
    }

    /// The field that it says it is a piece of.
    pub(super) fn path(&self) -> Option<String> {
        let (path, _) = Text::new(&self.json).members().next().ok()??;
        Some(path.into_owned())
    }

    pub(super) fn size(&self) -> usize {
        self.key.len() + self.json.len()
    }
}

/// The path if that is a legal name, or else as much of the trail as fits and a hash of it all.
pub(in crate::conversion) fn legal_name(trail: &[String]) -> String {
    let whole = trail.join(".");
    let mut legible = whole.replace(|it: char| !it.is_ascii_alphanumeric() && it != '.', "");
    legible = legible.trim_matches('.').to_owned();
    if trail.len() == 1 && legible == whole && (1..=LONGEST_NAME).contains(&whole.len()) {
        return whole;
    }
    let hash = digest(&SHA256, LazyJson::of(trail).text().as_bytes());
    let hash: String = hash.as_ref()[..6]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    legible.truncate(LONGEST_NAME - hash.len() - 1);
    format!("{legible}-{hash}")
        .trim_start_matches('-')
        .to_owned()
}

/// However it is split, one piece has the key of the field as a whole.
pub(super) fn split(field: &KeptField, value: LazyJson<'_>) -> Result<Vec<Piece>, DecodeError> {
    let mut splitter = Splitter {
        trail: vec![field.name.clone()],
        pieces: Vec::new(),
    };
    if splitter.split(value.clone(), Some(&field.schema), field.item_keys.len())? {
        Ok(splitter.pieces)
    } else {
        Ok(vec![Piece::new(&splitter.trail[..1], value)])
    }
}

struct Splitter {
    trail: Vec<String>,
    pieces: Vec<Piece>,
}

impl Splitter {
    /// `schema` applies inside `wrappers` more objects. False if there are too many pieces.
    fn split(
        &mut self,
        mut value: LazyJson<'_>,
        schema: Option<&Schema>,
        wrappers: usize,
    ) -> Result<bool, DecodeError> {
        // Required members stay with their parent, which is not valid without them.
        let required = schema
            .filter(|_| wrappers == 0)
            .map_or(&[][..], |it| &it.required);
        let removable: Vec<_> = (value.members()?.into_iter())
            .flat_map(|members| {
                members.extract_if(.., |(key, _)| !required.iter().any(|it| it == key))
            })
            .collect();
        self.pieces.push(Piece::new(&self.trail, value));
        if self.pieces.len() + removable.len() > MOST_PIECES {
            return Ok(false);
        }
        for (key, member) in removable {
            let inner = if wrappers == 0 {
                schema.and_then(|it| it.member(&key))
            } else {
                schema
            };
            self.trail.push(key.into_owned());
            if !self.split(member, inner, wrappers.saturating_sub(1))? {
                return Ok(false);
            }
            self.trail.pop();
        }
        Ok(true)
    }
}

pub(super) fn join(path: &str, pieces: &[Piece]) -> Result<Value, DecodeError> {
    let mut whole = Value::Null;
    for piece in pieces {
        let part = Text::new(&piece.json).decode_at(&[path])?;
        merge(&mut whole, part.map(|it| it.value).unwrap_or_default());
    }
    Ok(whole)
}

fn merge(whole: &mut Value, part: Value) {
    match (whole, part) {
        (Value::Object(members), Value::Object(more)) => {
            for (key, part) in more {
                merge(members.entry(key).or_insert(Value::Null), part);
            }
        }
        (whole, part) => *whole = part,
    }
}
