//! Walks before and after together, descending only where they differ.

use super::operations::{Operations, PointerToken};
use super::snapshot::{Captured, Kind, write_object};
use super::{PatchError, list};
use crate::json::Text;

/// Writes the operations that turn `before` into `after` in a value that was sent.
pub(super) fn value(
    operations: &mut Operations,
    before: Captured<'_>,
    after: Captured<'_>,
    sent: Text<'_>,
) -> Result<(), PatchError> {
    if before == after {
        return Ok(());
    }
    match (before.kind(), after.kind()) {
        (Kind::Object, Kind::Object) if sent.is_object() => {
            return object(operations, before, after, sent);
        }
        (Kind::List, Kind::List) if sent.is_list() => {
            return list::diff(operations, before, after, sent);
        }
        _ => operations.replace(after),
    }
    Ok(())
}

fn object(
    operations: &mut Operations,
    before: Captured<'_>,
    after: Captured<'_>,
    sent: Text<'_>,
) -> Result<(), PatchError> {
    let changes = changes(before, after);
    for (change, sent) in changes.iter().zip(find_sent(&changes, sent)?) {
        operations.at(PointerToken::Member(change.key.text()), |operations| {
            match (sent, change.after.kind()) {
                (Some(_), Kind::Unset) => operations.remove(),
                (Some(sent), _) if !sent.is_null() => {
                    return value(operations, change.before, change.after, sent);
                }
                _ => {
                    if let Some(addition) = Addition::of(change) {
                        operations.add_with(|out| addition.write_json(out));
                    }
                }
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// A member that differs. The side that lacks it is [`Captured::UNSET`].
struct ChangedMember<'a> {
    key: Captured<'a>,
    before: Captured<'a>,
    after: Captured<'a>,
}

/// The members that differ between two objects, sorted by key.
fn changes<'a>(before: Captured<'a>, after: Captured<'a>) -> Vec<ChangedMember<'a>> {
    let mut changes = Vec::new();
    let (mut olds, mut news) = (before.members().peekable(), after.members().peekable());
    while let Some(&(key, before)) = olds.peek()
        && let Some((_, after)) = news.next_if(|(new_key, _)| *new_key == key)
    {
        olds.next();
        if before != after {
            changes.push(ChangedMember { key, before, after });
        }
    }
    // Once the keys are out of step, sorting brings each member's two sides together.
    changes.extend(olds.map(|(key, before)| ChangedMember {
        key,
        before,
        after: Captured::UNSET,
    }));
    changes.extend(news.map(|(key, after)| ChangedMember {
        key,
        before: Captured::UNSET,
        after,
    }));
    changes.sort_by_key(|change| change.key.bytes());
    changes.dedup_by(|second, first| {
        let same_member = second.key == first.key;
        if same_member {
            first.after = second.after;
        }
        same_member
    });
    changes.retain(|change| change.before != change.after);
    changes
}

/// What was sent for each change, reading no further than the last of them.
fn find_sent<'a>(
    changes: &[ChangedMember<'_>],
    sent: Text<'a>,
) -> Result<Vec<Option<Text<'a>>>, PatchError> {
    let mut found = vec![None; changes.len()];
    let mut missing = changes.len();
    let mut members = sent.members();
    while missing > 0
        && let Some((key, value)) = members.next()?
    {
        if let Ok(index) =
            changes.binary_search_by_key(&key.as_bytes(), |change| change.key.bytes())
        {
            found[index] = Some(value);
            missing -= 1;
        }
    }
    Ok(found)
}

/// What to add for a member that was not sent. If the type made one up, as it does for a
/// required field, that is only the parts of it that the handler set.
enum Addition<'a> {
    Whole(Captured<'a>),
    Members(Vec<(Captured<'a>, Addition<'a>)>),
}

impl<'a> Addition<'a> {
    fn of(change: &ChangedMember<'a>) -> Option<Self> {
        match (change.before.kind(), change.after.kind()) {
            (_, Kind::Unset) => None,
            (Kind::Object, Kind::Object) => {
                let members: Vec<_> = changes(change.before, change.after)
                    .iter()
                    .filter_map(|change| Some((change.key, Self::of(change)?)))
                    .collect();
                (!members.is_empty()).then_some(Self::Members(members))
            }
            _ => Some(Self::Whole(change.after)),
        }
    }

    fn write_json(self, out: &mut Vec<u8>) {
        match self {
            Self::Whole(value) => value.write_json(out),
            Self::Members(members) => {
                write_object(out, members.into_iter(), |out, addition| {
                    addition.write_json(out)
                });
            }
        }
    }
}
