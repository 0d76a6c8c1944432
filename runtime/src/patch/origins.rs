//! Works out which sent item each decoded item came from. A `Vec` keeps them in place, but a
//! set reorders and merges them, and a hand-written deserializer may drop some.

use std::collections::{HashMap, HashSet};

use super::align::Alignment;
use super::leaves::Leaves;
use super::snapshot::{Captured, Snapshot};
use crate::json::{DecodeError, Text};

pub(super) struct Origins {
    /// For each sent item, the decoded item that it became.
    pub(super) decoded_index: Vec<Option<usize>>,
    /// For each decoded item, the sent items that became it.
    pub(super) sent_indexes: Vec<Vec<usize>>,
    /// Whether some pairs of a reordered list rest on nothing but their place.
    pub(super) doubtful: bool,
    sent: Vec<Leaves>,
    decoded: Vec<Leaves>,
}

impl Origins {
    pub(super) fn of(sent: &[Text<'_>], decoded: &[Captured<'_>]) -> Result<Self, DecodeError> {
        let snapshots = sent
            .iter()
            .copied()
            .map(Snapshot::of_text)
            .collect::<Result<Vec<_>, _>>()?;
        let sent: Vec<_> = snapshots.iter().map(Snapshot::root).collect();
        let mut origins = Self {
            decoded_index: vec![None; sent.len()],
            sent_indexes: vec![Vec::new(); decoded.len()],
            doubtful: false,
            sent: sent.iter().copied().map(Leaves::of).collect(),
            decoded: decoded.iter().copied().map(Leaves::of).collect(),
        };
        let agree = |(sent, decoded): (&Leaves, _)| sent.agrees_with(decoded);
        if sent.len() == decoded.len() && origins.sent.iter().zip(&origins.decoded).all(agree) {
            (0..sent.len()).for_each(|index| origins.pair(index, index));
        } else {
            origins.pair_by_known_fields();
            origins.pair_the_rest(&sent, decoded);
        }
        Ok(origins)
    }

    /// Whether decoding kept the order of the items that it kept.
    pub(super) fn in_order(&self) -> bool {
        self.decoded_index.iter().flatten().is_sorted()
    }

    /// Whether an item was sent with fields that its type does not name.
    pub(super) fn has_unknown_fields(&self, decoded: usize) -> bool {
        self.sent_indexes[decoded]
            .iter()
            .any(|&sent| self.sent[sent].has_more_than(&self.decoded[decoded]))
    }

    /// Whether two decoded items were sent differently.
    pub(super) fn were_distinct(&self, one: usize, other: usize) -> bool {
        let sent = |decoded: usize| {
            self.sent_indexes[decoded]
                .first()
                .map(|&sent| &self.sent[sent])
        };
        sent(one) != sent(other)
    }

    fn pair(&mut self, sent: usize, decoded: usize) {
        self.decoded_index[sent] = Some(decoded);
        self.sent_indexes[decoded].push(sent);
    }

    /// Pairs the items that are equal in the fields that occur on both sides.
    fn pair_by_known_fields(&mut self) {
        let paths = |items: &[Leaves]| -> HashSet<u64> {
            items
                .iter()
                .flat_map(|item| &item.0)
                .map(|leaf| leaf.path)
                .collect()
        };
        let known = &paths(&self.sent) & &paths(&self.decoded);
        let known_part = |item: &Leaves| -> Vec<_> {
            item.0
                .iter()
                .copied()
                .filter(|leaf| known.contains(&leaf.path))
                .collect()
        };
        let mut groups: HashMap<_, (Vec<usize>, Vec<usize>)> = HashMap::new();
        for (index, item) in self.sent.iter().enumerate() {
            groups.entry(known_part(item)).or_default().0.push(index);
        }
        for (index, item) in self.decoded.iter().enumerate() {
            groups.entry(known_part(item)).or_default().1.push(index);
        }
        let merges = self.sent.len() > self.decoded.len();
        for (sent, decoded) in groups.into_values() {
            if sent.len() == decoded.len() {
                sent.into_iter()
                    .zip(decoded)
                    .for_each(|(sent, decoded)| self.pair(sent, decoded));
            } else if merges && let [decoded] = decoded[..] {
                sent.into_iter().for_each(|sent| self.pair(sent, decoded));
            }
        }
    }

    /// Pairs the items that decoding respelled, as it does times.
    fn pair_the_rest(&mut self, sent: &[Captured<'_>], decoded: &[Captured<'_>]) {
        let (sent_left, olds): (Vec<_>, Vec<_>) = (0..)
            .zip(sent.iter().copied())
            .filter(|&(index, _): &(usize, _)| self.decoded_index[index].is_none())
            .unzip();
        let (decoded_left, news): (Vec<_>, Vec<_>) = (0..)
            .zip(decoded.iter().copied())
            .filter(|&(index, _): &(usize, _)| self.sent_indexes[index].is_empty())
            .unzip();
        let mut alignment = Alignment::of(&olds, &news);
        alignment.guess_renamings(&olds, &news);
        for (old, new) in alignment.new_index.iter().enumerate() {
            if let Some(new) = *new {
                self.pair(sent_left[old], decoded_left[new]);
            }
        }
        self.doubtful = alignment.guessed.len() > 1 && !self.in_order();
    }
}
