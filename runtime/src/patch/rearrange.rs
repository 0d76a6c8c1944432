//! Brings a list into a given order with the fewest removals, moves and additions.

use super::operations::{Operations, PointerToken};
use super::snapshot::Captured;

/// An item of the list to be made.
#[derive(Clone, Copy)]
pub(super) enum Item<'a> {
    /// The item that was sent at this index.
    Sent(usize),
    New(Captured<'a>),
}

/// Writes the operations that turn a list of `sent_length` items into `outcome`.
pub(super) fn rearrange(operations: &mut Operations, sent_length: usize, outcome: &[Item<'_>]) {
    let kept: Vec<usize> = (outcome.iter())
        .filter_map(|item| {
            if let Item::Sent(index) = item {
                Some(*index)
            } else {
                None
            }
        })
        .collect();
    let mut fates = vec![Fate::Removed; sent_length];
    kept.iter().for_each(|&index| fates[index] = Fate::Moved);
    longest_increasing(&kept).for_each(|index| fates[index] = Fate::Stays);

    for index in (0..sent_length)
        .rev()
        .filter(|&index| fates[index] == Fate::Removed)
    {
        operations.at(PointerToken::Item(index), Operations::remove);
    }

    // `outcome` is built from the front. Items that stay are stepped over, and with them any
    // that are due to move later on, which are left behind among the finished items.
    let mut unplaced = Counts::new(sent_length);
    kept.iter().for_each(|&index| unplaced.add(index, 1));
    let mut left_behind = LeftBehind {
        last_stepped_over: None,
        placed_before: vec![0; sent_length],
    };
    for (placed, item) in outcome.iter().enumerate() {
        let frontier = left_behind.frontier();
        let end = placed + unplaced.before(frontier);
        match *item {
            Item::New(value) => operations.at(PointerToken::Item(end), |slot| slot.add(value)),
            Item::Sent(index) => {
                if fates[index] == Fate::Stays {
                    left_behind.step_over(index, placed);
                } else if index < frontier {
                    let from = left_behind.placed_before[index] + unplaced.before(index);
                    operations.move_item(from, end - 1);
                } else {
                    operations.move_item(placed + unplaced.before(index), end);
                }
                unplaced.add(index, -1);
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Removed,
    Moved,
    Stays,
}

struct LeftBehind {
    last_stepped_over: Option<usize>,
    /// For each sent item that has been passed, how many finished items precede it.
    placed_before: Vec<usize>,
}

impl LeftBehind {
    /// The first sent index that has not been passed.
    fn frontier(&self) -> usize {
        self.last_stepped_over.map_or(0, |index| index + 1)
    }

    fn step_over(&mut self, index: usize, placed: usize) {
        let frontier = self.frontier();
        self.placed_before[frontier..index].fill(placed);
        self.last_stepped_over = Some(index);
    }
}

/// The values of a longest increasing subsequence, last first.
fn longest_increasing(values: &[usize]) -> impl Iterator<Item = usize> {
    // `tails[n]` is where the best subsequence of length n + 1 ends.
    let mut tails: Vec<usize> = Vec::new();
    let mut predecessors = Vec::with_capacity(values.len());
    for (position, &value) in values.iter().enumerate() {
        let length = tails.partition_point(|&tail| values[tail] < value);
        predecessors.push(length.checked_sub(1).map(|shorter| tails[shorter]));
        match tails.get_mut(length) {
            Some(tail) => *tail = position,
            None => tails.push(position),
        }
    }
    std::iter::successors(tails.last().copied(), move |&position| {
        predecessors[position]
    })
    .map(|position| values[position])
}

/// A Fenwick tree: counts by index, with sums of prefixes in logarithmic time.
struct Counts(Vec<usize>);

impl Counts {
    fn new(length: usize) -> Self {
        Self(vec![0; length])
    }

    fn add(&mut self, mut index: usize, change: isize) {
        while let Some(count) = self.0.get_mut(index) {
            *count = count.wrapping_add_signed(change);
            index |= index + 1;
        }
    }

    /// The sum of the counts below `end`.
    fn before(&self, mut end: usize) -> usize {
        let mut sum = 0;
        while end > 0 {
            sum += self.0[end - 1];
            end &= end - 1;
        }
        sum
    }
}
