//! The annotation, which is stored with users' objects: later releases must go on reading it.
//!
//! It is a JSON object from a field's path to its value. For each list or map on the path, the
//! value is wrapped in an object keyed by item:
//!
//! ```json
//! {"spec.color": "red", "spec.ports[].protocol": {"dns": "UDP", "web": "TCP"}}
//! ```
//!
//! It names no version, so it stays good when another version becomes the hub. Anyone who can
//! write the object can write anything here.

use std::collections::BTreeMap;

use crate::conversion::node::Node;
use crate::json::{DecodeError, Text};
use crate::memory::KIB;

const ANNOTATION: &str = "kb-rs/kept-fields";

/// The API server's limit on the keys and values of an object's annotations together.
const ANNOTATIONS_LIMIT: usize = 256 * KIB;

/// The JSON text of each entry. Entries that this release has no rule for are passed on.
#[derive(Default)]
pub(in crate::conversion) struct Kept(pub(super) BTreeMap<String, String>);

impl Kept {
    /// Takes the annotation off `object`. One that is not a JSON object holds nothing.
    pub(in crate::conversion) fn detach(object: &mut Node<'_>) -> Result<Self, DecodeError> {
        let Some(metadata) = object.member("metadata")? else {
            return Ok(Self::default());
        };
        let Some(annotations) = metadata.member("annotations")? else {
            return Ok(Self::default());
        };
        let Some(annotation) = annotations.remove(ANNOTATION)? else {
            return Ok(Self::default());
        };
        if annotations.is_empty_object()? {
            metadata.remove("annotations")?;
        }
        Ok(Self::parse(&annotation).unwrap_or_default())
    }

    fn parse(annotation: &Node<'_>) -> Result<Self, DecodeError> {
        let text: String = annotation.decode()?;
        let mut entries = BTreeMap::new();
        let mut members = Text::new(&text).members();
        while let Some((path, value)) = members.next()? {
            entries.insert(path.into_owned(), value.source()?.to_owned());
        }
        Ok(Self(entries))
    }

    /// Puts the annotation on `object`. Passing the limit would fail every list that holds the
    /// object, so the largest entries are left out until it fits; returns their paths.
    pub(in crate::conversion) fn attach(
        self,
        object: &mut Node<'_>,
    ) -> Result<Vec<String>, DecodeError> {
        if self.0.is_empty() {
            return Ok(Vec::new());
        }
        let metadata = object.entry("metadata")?;
        let mut entries: Vec<_> = (self.0.iter())
            .map(|(path, value)| (path, format!("{}:{value}", Node::of(path).text())))
            .collect();
        // Each entry is followed by a comma or the closing brace.
        let own_size = entries
            .iter()
            .map(|(_, text)| text.len() + 1)
            .sum::<usize>();
        let room = room_beside(metadata.member("annotations")?, own_size)?;
        let mut left_out = Vec::new();
        if own_size > room {
            entries.sort_by_key(|(_, text)| text.len());
            let mut size = 0;
            let fitting = entries.iter().take_while(|(_, text)| {
                size += text.len() + 1;
                size <= room
            });
            let fitting = fitting.count();
            left_out.extend(entries.drain(fitting..).map(|(path, _)| path.clone()));
            entries.sort();
        }
        if !entries.is_empty() {
            let entries: Vec<_> = entries.into_iter().map(|(_, text)| text).collect();
            let annotation = format!("{{{}}}", entries.join(","));
            *metadata.entry("annotations")?.entry(ANNOTATION)? = Node::of(&annotation);
        }
        Ok(left_out)
    }
}

/// The bytes left for entries. It may be too low, but not if fewer than `wanted` are left.
fn room_beside(annotations: Option<&mut Node<'_>>, wanted: usize) -> Result<usize, DecodeError> {
    let room = ANNOTATIONS_LIMIT - ANNOTATION.len() - "{".len();
    let Some(annotations) = annotations else {
        return Ok(room);
    };
    // Text is longer than what it decodes to, which nearly always saves decoding it.
    let at_least = room.saturating_sub(annotations.text().len());
    if at_least >= wanted {
        return Ok(at_least);
    }
    let others: BTreeMap<String, String> = annotations.decode()?;
    Ok(room.saturating_sub(
        others
            .iter()
            .map(|(key, value)| key.len() + value.len())
            .sum(),
    ))
}
