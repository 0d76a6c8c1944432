//! Works out which item of a list became which, from the surest evidence to the weakest.
//! Every pass takes time about linear in the size of the lists.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use super::leaves::{Leaves, identity, name};
use super::snapshot::Captured;

/// A pairing of the items of an old and a new list.
pub(super) struct Alignment {
    /// For each old item, its index in the new list.
    pub(super) new_index: Vec<Option<usize>>,
    /// For each new item, its index in the old list.
    pub(super) old_index: Vec<Option<usize>>,
    /// The old items that were paired by their place, among others that they could be.
    pub(super) guessed: Vec<usize>,
}

impl Alignment {
    /// Pairs no two items that have different names.
    pub(super) fn of(old: &[Captured<'_>], new: &[Captured<'_>]) -> Self {
        let mut pairs = Self {
            new_index: vec![None; old.len()],
            old_index: vec![None; new.len()],
            guessed: Vec::new(),
        };
        for pass in [
            Self::pair_unchanged,
            Self::pair_by_identity,
            Self::pair_by_resemblance,
            Self::guess_by_place,
            Self::guess_among_equals,
        ] {
            if pairs.removed().next().is_some() && pairs.added().next().is_some() {
                pass(&mut pairs, old, new);
            }
        }
        pairs
    }

    /// The old items that have no partner.
    pub(super) fn removed(&self) -> impl Iterator<Item = usize> {
        unpaired(&self.new_index)
    }

    /// The new items that have no partner.
    pub(super) fn added(&self) -> impl Iterator<Item = usize> {
        unpaired(&self.old_index)
    }

    pub(super) fn forget_guesses(&mut self) {
        for old in self.guessed.drain(..) {
            if let Some(new) = self.new_index[old].take() {
                self.old_index[new] = None;
            }
        }
    }

    /// Whether the paired items are in the same order in both lists.
    pub(super) fn keeps_order(&self) -> bool {
        self.new_index.iter().flatten().is_sorted()
    }

    /// Pairs two items, unless either has a partner.
    fn pair(&mut self, old: usize, new: usize) {
        if self.new_index[old].is_none() && self.old_index[new].is_none() {
            self.new_index[old] = Some(new);
            self.old_index[new] = Some(old);
        }
    }

    fn guess(&mut self, (old, new): (usize, usize)) {
        self.pair(old, new);
        self.guessed.push(old);
    }

    /// Pairs equal items, if there are as many of them as before. Look-alikes keep their order.
    fn pair_unchanged(&mut self, old: &[Captured<'_>], new: &[Captured<'_>]) {
        let groups = self.unpaired_by(|at| old[at], |at| new[at]);
        in_even(groups).for_each(|(old, new)| self.pair(old, new));
    }

    fn pair_by_identity(&mut self, old: &[Captured<'_>], new: &[Captured<'_>]) {
        let [olds, news] = [old, new].map(|items| sole_owners(items, identity));
        for (identity, old) in olds {
            if let Some(&new) = news.get(&identity) {
                self.pair(old, new);
            }
        }
    }

    /// Among items of one identity, or of none, pairs those that share most leaves which no other
    /// item has.
    fn pair_by_resemblance(&mut self, old: &[Captured<'_>], new: &[Captured<'_>]) {
        let [olds, news] = [old, new].map(|items| sole_owners(items, |item| Leaves::of(item).0));
        let mut votes: BTreeMap<(usize, usize), usize> = BTreeMap::new();
        for (leaf, old) in olds {
            if let Some(&new) = news.get(&leaf) {
                *votes.entry((old, new)).or_default() += 1;
            }
        }
        let mut candidates: Vec<_> = votes.into_iter().collect();
        candidates.sort_by_key(|(_, votes)| Reverse(*votes));
        let [were, are] =
            [old, new].map(|items| Vec::from_iter(items.iter().map(|it| identity(*it))));
        for ((old, new), _) in candidates {
            if were[old] == are[new] {
                self.pair(old, new);
            }
        }
    }

    /// Pairs items of one name, or of none, that follow the same item and are as many as before.
    fn guess_by_place(&mut self, old: &[Captured<'_>], new: &[Captured<'_>]) {
        let [old_places, new_places] = self.places();
        let groups = self.unpaired_by(
            |at| (old_places[at], name(old[at])),
            |at| (new_places[at], name(new[at])),
        );
        in_even(groups).for_each(|pair| self.guess(pair));
    }

    fn guess_among_equals(&mut self, old: &[Captured<'_>], new: &[Captured<'_>]) {
        let groups = self.unpaired_by(|at| old[at], |at| new[at]).into_iter();
        (groups.flat_map(|(olds, news)| olds.into_iter().zip(news)))
            .for_each(|pair| self.guess(pair));
    }

    /// Pairs each item with one that is in its place and mostly the same. That may be the item
    /// renamed or its replacement, so this is only for where the difference does not matter.
    pub(super) fn guess_renamings(&mut self, old: &[Captured<'_>], new: &[Captured<'_>]) {
        let [old_places, new_places] = self.places();
        let groups = self.unpaired_by(|at| old_places[at], |at| new_places[at]);
        in_even(groups)
            .filter(|&(was, is)| Leaves::of(old[was]).resembles(&Leaves::of(new[is])))
            .for_each(|pair| self.guess(pair));
    }

    /// The unpaired items, grouped by a key for old and for new indexes.
    fn unpaired_by<K: Hash + Eq>(
        &self,
        old_key: impl Fn(usize) -> K,
        new_key: impl Fn(usize) -> K,
    ) -> Vec<Group> {
        let mut groups: HashMap<K, Group> = HashMap::new();
        (self.removed()).for_each(|old| groups.entry(old_key(old)).or_default().0.push(old));
        (self.added()).for_each(|new| groups.entry(new_key(new)).or_default().1.push(new));
        groups.into_values().collect()
    }

    /// For each old and each new item, the old index of the last paired item up to it.
    fn places(&self) -> [Vec<Option<usize>>; 2] {
        let latest = |last: &mut Option<usize>, paired: Option<usize>| {
            *last = paired.or(*last);
            Some(*last)
        };
        let olds = (0..)
            .zip(&self.new_index)
            .map(|(old, new)| new.map(|_| old));
        let news = self.old_index.iter().copied();
        [
            olds.scan(None, latest).collect(),
            news.scan(None, latest).collect(),
        ]
    }
}

/// Old indexes and new indexes, each in order.
type Group = (Vec<usize>, Vec<usize>);

/// The pairs, in order, within each group that has as many new items as old ones.
fn in_even(groups: Vec<Group>) -> impl Iterator<Item = (usize, usize)> {
    let even = groups
        .into_iter()
        .filter(|(olds, news)| olds.len() == news.len());
    even.flat_map(|(olds, news)| olds.into_iter().zip(news))
}

fn unpaired(partners: &[Option<usize>]) -> impl Iterator<Item = usize> {
    (0..partners.len()).filter(|&index| partners[index].is_none())
}

/// The traits that only one of `items` has, with that item's index.
fn sole_owners<'a, T: IntoIterator<Item: Hash + Eq>>(
    items: &[Captured<'a>],
    traits: impl Fn(Captured<'a>) -> T,
) -> HashMap<T::Item, usize> {
    let mut owners = HashMap::new();
    for (index, item) in items.iter().enumerate() {
        for feature in traits(*item) {
            let owner = owners.entry(feature).and_modify(|owner| *owner = None);
            owner.or_insert(Some(index));
        }
    }
    owners
        .into_iter()
        .filter_map(|(feature, owner)| Some((feature, owner?)))
        .collect()
}
