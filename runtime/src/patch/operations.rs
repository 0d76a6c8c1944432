//! Writes RFC 6902 operations.

use super::PatchError;
use super::snapshot::Captured;
use crate::json;

/// One step of a JSON Pointer.
#[derive(Clone, Copy)]
pub(super) enum PointerToken<'a> {
    Member(&'a str),
    Item(usize),
    /// Past the last item of a list.
    End,
}

/// A patch being written, and the place in the document that its next operation is about.
pub(super) struct Operations {
    json: Vec<u8>,
    pointer: String,
}

impl Operations {
    pub(super) fn under(keys: &[&str]) -> Self {
        let mut pointer = String::with_capacity(64);
        for key in keys {
            push_step(&mut pointer, PointerToken::Member(key));
        }
        Self {
            json: Vec::with_capacity(512),
            pointer,
        }
    }

    /// Runs `write` one step deeper.
    pub(super) fn at<T>(
        &mut self,
        step: PointerToken<'_>,
        write: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let length = self.pointer.len();
        push_step(&mut self.pointer, step);
        let result = write(self);
        self.pointer.truncate(length);
        result
    }

    pub(super) fn add(&mut self, value: Captured<'_>) {
        self.add_with(|out| value.write_json(out));
    }

    pub(super) fn add_with(&mut self, write_value: impl FnOnce(&mut Vec<u8>)) {
        self.operation("add", Some(("value", write_value)));
    }

    pub(super) fn replace(&mut self, value: Captured<'_>) {
        self.operation(
            "replace",
            Some(("value", |out: &mut _| value.write_json(out))),
        );
    }

    pub(super) fn remove(&mut self) {
        self.operation("remove", None::<(_, fn(&mut _))>);
    }

    /// Moves an item within the current list.
    pub(super) fn move_item(&mut self, from: usize, to: usize) {
        let from = self.at(PointerToken::Item(from), |item| item.pointer.clone());
        self.at(PointerToken::Item(to), |item| {
            item.operation(
                "move",
                Some(("from", |out: &mut _| json::write(out, &from))),
            );
        });
    }

    fn operation(&mut self, name: &str, argument: Option<(&str, impl FnOnce(&mut Vec<u8>))>) {
        let out = &mut self.json;
        out.push(if out.is_empty() { b'[' } else { b',' });
        out.extend_from_slice(br#"{"op":"#);
        json::write(out, name);
        out.extend_from_slice(br#","path":"#);
        json::write(out, &self.pointer);
        if let Some((key, write_value)) = argument {
            out.push(b',');
            json::write(out, key);
            out.push(b':');
            write_value(out);
        }
        out.push(b'}');
    }

    /// The error for the current list.
    pub(super) fn ambiguous(&self, has_names: bool) -> PatchError {
        PatchError::Ambiguous {
            pointer: self.pointer.clone(),
            has_names,
        }
    }

    pub(super) fn finish(mut self) -> Option<Vec<u8>> {
        if self.json.is_empty() {
            return None;
        }
        self.json.push(b']');
        Some(self.json)
    }
}

fn push_step(pointer: &mut String, step: PointerToken<'_>) {
    pointer.push('/');
    match step {
        PointerToken::End => pointer.push('-'),
        PointerToken::Item(index) => pointer.push_str(itoa::Buffer::new().format(index)),
        PointerToken::Member(key) => {
            for character in key.chars() {
                match character {
                    '~' => pointer.push_str("~0"),
                    '/' => pointer.push_str("~1"),
                    other => pointer.push(other),
                }
            }
        }
    }
}
