//! Works out which item of a list became which, from the surest evidence to the weakest.
//! Every pass takes time about linear in the size of the lists.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::hash::Hash;

use super::leaves::{Leaves, identity};
use super::snapshot::Node;

/// A pairing of the items of an old and a new list.
pub(super) struct Alignment {
    /// For each old item, its index in the new list.
    pub(super) new_index: Vec<Option<usize>>,
    /// For each new item, its index in the old list.
    pub(super) old_index: Vec<Option<usize>>,
    /// The old items that were paired by nothing but their place.
    pub(super) guessed: Vec<usize>,
}

impl Alignment {
    pub(super) fn of(old: &[Node<'_>], new: &[Node<'_>]) -> Self {
        let mut aligner = Aligner {
            old,
            new,
            pairs: Self {
                new_index: vec![None; old.len()],
                old_index: vec![None; new.len()],
                guessed: Vec::new(),
            },
        };
        for pass in [
            Aligner::pair_unmoved,
            Aligner::pair_equal,
            Aligner::pair_by_identity,
            Aligner::pair_by_resemblance,
            Aligner::pair_by_place,
        ] {
            if aligner.pairs.removed().next().is_some() && aligner.pairs.added().next().is_some() {
                pass(&mut aligner);
            }
        }
        aligner.pairs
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

    /// Pairs two items, unless either has a partner.
    fn pair(&mut self, old: usize, new: usize) {
        if self.new_index[old].is_none() && self.old_index[new].is_none() {
            self.new_index[old] = Some(new);
            self.old_index[new] = Some(old);
        }
    }
}

fn unpaired(partners: &[Option<usize>]) -> impl Iterator<Item = usize> {
    (0..partners.len()).filter(|&index| partners[index].is_none())
}

struct Aligner<'a> {
    old: &'a [Node<'a>],
    new: &'a [Node<'a>],
    pairs: Alignment,
}

impl Aligner<'_> {
    /// Pairs equal items at the same index if the length is unchanged, else at the two ends.
    fn pair_unmoved(&mut self) {
        let from_start = (0..self.old.len()).zip(0..self.new.len());
        let from_end = (0..self.old.len()).rev().zip((0..self.new.len()).rev());
        let equal = |&(old, new): &(usize, usize)| self.old[old] == self.new[new];
        let pair = |(old, new)| self.pairs.pair(old, new);
        if self.old.len() == self.new.len() {
            from_start.filter(equal).for_each(pair);
        } else {
            from_start
                .take_while(equal)
                .chain(from_end.take_while(equal))
                .for_each(pair);
        }
    }

    fn pair_equal(&mut self) {
        let mut waiting: HashMap<Node<'_>, VecDeque<usize>> = HashMap::new();
        for old in self.pairs.removed() {
            waiting.entry(self.old[old]).or_default().push_back(old);
        }
        for new in self.pairs.added().collect::<Vec<_>>() {
            if let Some(old) = waiting
                .get_mut(&self.new[new])
                .and_then(VecDeque::pop_front)
            {
                self.pairs.pair(old, new);
            }
        }
    }

    fn pair_by_identity(&mut self) {
        let olds = sole_owners(
            self.pairs
                .removed()
                .filter_map(|old| Some((identity(self.old[old])?, old))),
        );
        let news = sole_owners(
            self.pairs
                .added()
                .filter_map(|new| Some((identity(self.new[new])?, new))),
        );
        for (identity, old) in olds {
            if let Some(&new) = news.get(&identity) {
                self.pairs.pair(old, new);
            }
        }
    }

    /// Pairs the items that share most leaves which no other unpaired item has.
    fn pair_by_resemblance(&mut self) {
        let olds = sole_owners(
            self.pairs
                .removed()
                .flat_map(|old| owned_leaves(self.old, old)),
        );
        let news = sole_owners(
            self.pairs
                .added()
                .flat_map(|new| owned_leaves(self.new, new)),
        );
        let mut votes: BTreeMap<(usize, usize), usize> = BTreeMap::new();
        for (leaf, old) in olds {
            if let Some(&new) = news.get(&leaf) {
                *votes.entry((old, new)).or_default() += 1;
            }
        }
        let mut candidates: Vec<_> = votes.into_iter().collect();
        candidates.sort_by_key(|(_, votes)| Reverse(*votes));
        // Each item is weighed against its best candidate only, which keeps this pass linear.
        let mut old_weighed = vec![false; self.old.len()];
        let mut new_weighed = vec![false; self.new.len()];
        for ((old, new), _) in candidates {
            if !old_weighed[old] && !new_weighed[new] {
                (old_weighed[old], new_weighed[new]) = (true, true);
                if self.could_be_one_item(old, new) {
                    self.pairs.pair(old, new);
                }
            }
        }
    }

    /// Pairs runs of unpaired items that follow the same item and are equally long.
    fn pair_by_place(&mut self) {
        let old_runs = runs(
            (0..)
                .zip(&self.pairs.new_index)
                .map(|(old, new)| new.map(|_| old)),
        );
        let new_runs = runs(self.pairs.old_index.iter().copied());
        for (predecessor, olds) in old_runs {
            let Some(news) = new_runs
                .get(&predecessor)
                .filter(|news| news.len() == olds.len())
            else {
                continue;
            };
            for (&old, &new) in olds.iter().zip(news) {
                if self.could_be_one_item(old, new) {
                    self.pairs.pair(old, new);
                    self.pairs.guessed.push(old);
                }
            }
        }
    }

    /// An item with another identity is another item, unless so much else is the same that it
    /// was renamed.
    fn could_be_one_item(&self, old: usize, new: usize) -> bool {
        let (old, new) = (self.old[old], self.new[new]);
        match (identity(old), identity(new)) {
            (Some(was), Some(is)) if was != is => Leaves::of(old).resembles(&Leaves::of(new)),
            _ => true,
        }
    }
}

fn owned_leaves(
    items: &[Node<'_>],
    index: usize,
) -> impl Iterator<Item = (impl Hash + Eq + use<>, usize)> + use<> {
    Leaves::of(items[index])
        .0
        .into_iter()
        .map(move |leaf| (leaf, index))
}

/// The traits that only one item has, with that item's index.
fn sole_owners<T: Hash + Eq>(traits: impl Iterator<Item = (T, usize)>) -> HashMap<T, usize> {
    let mut owners = HashMap::new();
    for (feature, index) in traits {
        owners
            .entry(feature)
            .and_modify(|owner| *owner = None)
            .or_insert(Some(index));
    }
    owners
        .into_iter()
        .filter_map(|(feature, owner)| Some((feature, owner?)))
        .collect()
}

/// Groups the unpaired items by the paired item before them. `items` gives each paired item's
/// old index.
fn runs(items: impl Iterator<Item = Option<usize>>) -> BTreeMap<Option<usize>, Vec<usize>> {
    let mut runs: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let mut predecessor = None;
    for (index, paired) in items.enumerate() {
        match paired {
            Some(_) => predecessor = paired,
            None => runs.entry(predecessor).or_default().push(index),
        }
    }
    runs
}
