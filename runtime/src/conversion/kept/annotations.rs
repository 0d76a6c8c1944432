//! Takes the annotations off an object, and puts them back within the API server's limit.

use std::collections::BTreeMap;

use super::pieces::{PREFIX, Piece};
use crate::conversion::lazy_json::LazyJson;
use crate::json::DecodeError;
use crate::memory::KIB;

/// The API server's limit on the keys and values of an object's annotations together.
const ANNOTATIONS_LIMIT: usize = 256 * KIB;

/// The pieces of each field, by its path. Fields that this release has no rule for are passed on.
#[derive(Default)]
pub(in crate::conversion) struct Kept(pub(super) BTreeMap<String, Vec<Piece>>);

impl Kept {
    /// An annotation that is not a piece holds nothing, and is dropped.
    pub(in crate::conversion) fn detach(object: &mut LazyJson<'_>) -> Result<Self, DecodeError> {
        let mut kept = Self::default();
        let Some(metadata) = object.member("metadata")? else {
            return Ok(kept);
        };
        let Some(Some(annotations)) = metadata
            .member("annotations")?
            .map(LazyJson::members)
            .transpose()?
        else {
            return Ok(kept);
        };
        let had_any = !annotations.is_empty();
        for (key, value) in annotations.extract_if(.., |(key, _)| key.starts_with(PREFIX)) {
            let piece = Piece {
                key: key.into_owned(),
                json: value.decode().unwrap_or_default(),
            };
            if let Some(path) = piece.path() {
                kept.0.entry(path).or_default().push(piece);
            }
        }
        if had_any && annotations.is_empty() {
            metadata.remove("annotations")?;
        }
        Ok(kept)
    }

    pub(in crate::conversion) fn paths(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub(in crate::conversion) fn forget(&mut self, path: &str) {
        self.0.remove(path);
    }

    /// Passing the limit would fail every list that holds the object, so the largest fields are
    /// left out until the rest fit. Returns their paths.
    pub(in crate::conversion) fn attach(
        self,
        object: &mut LazyJson<'_>,
    ) -> Result<Vec<String>, DecodeError> {
        if self.0.is_empty() {
            return Ok(Vec::new());
        }
        let size = |pieces: &[Piece]| pieces.iter().map(Piece::size).sum::<usize>();
        let mut fields: Vec<_> = self.0.into_iter().collect();
        fields.sort_by_cached_key(|(_, pieces)| size(pieces));
        let metadata = object.entry("metadata")?;
        let wanted = fields.iter().map(|(_, pieces)| size(pieces)).sum();
        let mut room = room_beside(metadata.member("annotations")?, wanted)?;
        // By key, because a forged piece may have the key of a real one.
        let (mut fitting, mut left_out) = (BTreeMap::new(), Vec::new());
        for (path, pieces) in fields {
            match room.checked_sub(size(&pieces)) {
                Some(rest) => {
                    room = rest;
                    fitting.extend(pieces.into_iter().map(|piece| (piece.key, piece.json)));
                }
                None => left_out.push(path),
            }
        }
        if !fitting.is_empty() {
            let annotations = metadata.entry("annotations")?.make_object()?;
            // An edit may have added some.
            annotations.retain(|(key, _)| !key.starts_with(PREFIX));
            annotations.extend(
                fitting
                    .into_iter()
                    .map(|(key, json)| (key.into(), LazyJson::of(&json))),
            );
        }
        Ok(left_out)
    }
}

/// The bytes left for pieces. It may be too low, but not if fewer than `wanted` are left.
fn room_beside(
    annotations: Option<&mut LazyJson<'_>>,
    wanted: usize,
) -> Result<usize, DecodeError> {
    let Some(annotations) = annotations else {
        return Ok(ANNOTATIONS_LIMIT);
    };
    // Text is longer than what it decodes to, which nearly always saves decoding it.
    let at_least = ANNOTATIONS_LIMIT.saturating_sub(annotations.text().len());
    if at_least >= wanted {
        return Ok(at_least);
    }
    let others: BTreeMap<String, String> = annotations.decode()?;
    Ok(ANNOTATIONS_LIMIT.saturating_sub(
        others
            .iter()
            .map(|(key, value)| key.len() + value.len())
            .sum(),
    ))
}
