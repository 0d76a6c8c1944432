//! Patches a list so that what the type does not know of an item stays with that item.

use std::collections::{HashMap, HashSet};

use super::align::Alignment;
use super::leaves::{Leaves, name};
use super::operations::{Operations, PointerToken};
use super::origins::Origins;
use super::rearrange::{Item, rearrange};
use super::snapshot::Captured;
use super::{PatchError, diff};
use crate::json::{DECODED_VALUES, DecodeError, Text};

/// About what it takes to work out where one item went, however small the item is.
const BYTES_PER_ITEM: usize = 256;

pub(super) fn diff(
    operations: &mut Operations,
    before: Captured<'_>,
    after: Captured<'_>,
    sent: Text<'_>,
) -> Result<(), PatchError> {
    // Appending needs to know nothing of what was sent. A copy of the last item, though, might
    // have been inserted before it.
    if after.bytes().starts_with(before.bytes()) {
        let (last, added) = (before.items().last(), || {
            after.items().skip(before.items().count())
        });
        if !added().any(|item| Some(item) == last) {
            added().for_each(|item| operations.at(PointerToken::End, |end| end.add(item)));
            return Ok(());
        }
    }

    let mut memory = DECODED_VALUES.reservation();
    let longest = before.items().count().max(after.items().count());
    memory
        .spend(longest * BYTES_PER_ITEM)
        .map_err(DecodeError::from)?;

    let (before, after): (Vec<_>, Vec<_>) = (before.items().collect(), after.items().collect());
    let sent = sent.items()?;
    let origins = Origins::of(&sent, &before)?;
    let mut alignment = Alignment::of(&before, &after);
    if !origins.in_order() {
        // An item's place says nothing when the type chooses it.
        alignment.forget_guesses();
    }
    let mut edit = Edit {
        before,
        after,
        alignment,
        origins,
    };
    if edit.is_ambiguous() {
        let has_names = edit.before.iter().all(|item| name(*item).is_some());
        return Err(operations.ambiguous(has_names));
    }
    if edit.origins.in_order() {
        edit.alignment.guess_renamings(&edit.before, &edit.after);
    }
    // Items are edited first, while they are still at the indexes that they were sent at.
    for (index, sent_item) in sent.iter().enumerate() {
        if let Some(old) = edit.origins.decoded_index[index]
            && let Some(new) = edit.alignment.new_index[old]
        {
            operations.at(PointerToken::Item(index), |item| {
                diff::value(item, edit.before[old], edit.after[new], *sent_item)
            })?;
        }
    }
    rearrange(operations, sent.len(), &edit.outcome());
    Ok(())
}

struct Edit<'a> {
    before: Vec<Captured<'a>>,
    after: Vec<Captured<'a>>,
    /// From before to after.
    alignment: Alignment,
    /// From sent to before.
    origins: Origins,
}

impl<'a> Edit<'a> {
    /// The list that the patch must leave.
    fn outcome(&self) -> Vec<Item<'a>> {
        let decoded = &self.origins.decoded_index;
        let is_kept = |index: usize| {
            decoded[index].is_some_and(|old| self.alignment.new_index[old].is_some())
        };
        let is_dropped = |index: usize| decoded[index].is_none();
        let new_item = |new: usize| Item::New(self.after[new]);
        if !self.origins.in_order() {
            // The order is the type's and not the handler's, so the order that was sent stays.
            let staying = (0..decoded.len()).filter(|&index| is_kept(index) || is_dropped(index));
            return staying
                .map(Item::Sent)
                .chain(self.alignment.added().map(new_item))
                .collect();
        }
        // Items that the type dropped stay behind the kept item that they followed.
        let dropped_from = |start: usize| {
            let run = (start..decoded.len()).take_while(|&index| !is_kept(index));
            run.filter(|&index| is_dropped(index)).map(Item::Sent)
        };
        let mut items: Vec<_> = dropped_from(0).collect();
        for (new, old) in self.alignment.old_index.iter().enumerate() {
            let Some(old) = *old else {
                items.push(new_item(new));
                continue;
            };
            for &index in &self.origins.sent_indexes[old] {
                items.push(Item::Sent(index));
                items.extend(dropped_from(index + 1));
            }
        }
        items
    }

    /// Whether the edit has several readings that would leave different lists.
    fn is_ambiguous(&self) -> bool {
        self.origins.doubtful
            || self.changes_item_of_unknown_origin()
            || self.rests_on_a_doubtful_guess()
            || self.may_have_edited_a_removed_item()
    }

    fn changes_item_of_unknown_origin(&self) -> bool {
        (0..self.before.len()).any(|old| {
            self.origins.sent_indexes[old].is_empty()
                && self.alignment.new_index[old]
                    .is_none_or(|new| self.after[new] != self.before[old])
        })
    }

    /// A guess by place holds only while nothing moved, and no item of that name came or went.
    fn rests_on_a_doubtful_guess(&self) -> bool {
        let added: HashSet<_> = self
            .alignment
            .added()
            .map(|new| name(self.after[new]))
            .collect();
        let mut namesakes: HashMap<_, Vec<usize>> = HashMap::new();
        for &old in &self.alignment.guessed {
            namesakes
                .entry(name(self.before[old]))
                .or_default()
                .push(old);
        }
        for old in self.alignment.removed() {
            namesakes
                .entry(name(self.before[old]))
                .and_modify(|olds| olds.push(old));
        }
        let is_reordered = !self.alignment.keeps_order();
        namesakes.iter().any(|(name, olds)| {
            let is_choice = is_reordered
                || olds
                    .iter()
                    .any(|&old| self.alignment.new_index[old].is_none());
            let are_distinct = olds
                .iter()
                .any(|&old| self.origins.were_distinct(old, olds[0]));
            let is_doubtful = added.contains(name) || (is_choice && are_distinct);
            is_doubtful && olds.iter().any(|&old| self.origins.has_unknown_fields(old))
        })
    }

    /// An item that seems removed may be one that seems new, renamed: if the two have anything in
    /// common, or if it has no name, or nothing but one. Its unknown fields go only in one case.
    fn may_have_edited_a_removed_item(&self) -> bool {
        let added = self.alignment.added();
        let leaves: HashSet<_> = added
            .flat_map(|new| Leaves::of(self.after[new]).0)
            .collect();
        self.alignment.added().next().is_some()
            && self.alignment.removed().any(|old| {
                let (item, own) = (self.before[old], Leaves::of(self.before[old]).0);
                self.origins.has_unknown_fields(old)
                    && (name(item).is_none()
                        || own.len() == 1
                        || own.iter().any(|it| leaves.contains(it)))
            })
    }
}
