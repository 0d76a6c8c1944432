//! Random edits of lists with repeated names, in which each item's true identity is tracked.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::TestRunner;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::patches::edited_spec;
use crate::support::seeded;

/// The handler's type lacks `hidden`, which is different for each item that was sent.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Item {
    name: String,
    mount_path: String,
    image: String,
    #[serde(skip)]
    hidden: Option<usize>,
}

#[derive(Clone, Debug)]
enum Edit {
    /// With a new name and path, and the image of other items.
    Insert(Index, &'static str),
    Remove(Index),
    Move(Index, Index),
    Sort,
    Rename(Index),
    SetImage(Index),
    SetPath(Index),
}

impl Edit {
    fn apply(&self, items: &mut Vec<Item>, serial: usize) {
        let (length, fresh) = (items.len(), format!("fresh-{serial}"));
        match self {
            Self::Insert(at, image) => {
                let item = Item {
                    name: fresh.clone(),
                    mount_path: fresh,
                    image: image.to_string(),
                    hidden: None,
                };
                items.insert(at.index(length + 1), item);
            }
            _ if items.is_empty() => {}
            Self::Remove(at) => _ = items.remove(at.index(length)),
            Self::Move(from, to) => {
                let item = items.remove(from.index(length));
                items.insert(to.index(length), item);
            }
            Self::Sort => items.sort_by(|one, other| one.name.cmp(&other.name)),
            Self::Rename(at) => items[at.index(length)].name = fresh,
            Self::SetImage(at) => items[at.index(length)].image = fresh,
            Self::SetPath(at) => items[at.index(length)].mount_path = fresh,
        }
    }
}

fn any_case() -> impl Strategy<Value = (Vec<Item>, Vec<Edit>)> {
    let (index, image) = (any::<Index>, || select(&["x", "y"][..]));
    let item = ("[a-d]", "/[1-4]", image()).prop_map(|(name, mount_path, image)| Item {
        name,
        mount_path,
        image: image.into(),
        hidden: None,
    });
    let edit = prop_oneof![
        (index(), image()).prop_map(|(at, image)| Edit::Insert(at, image)),
        index().prop_map(Edit::Remove),
        (index(), index()).prop_map(|(from, to)| Edit::Move(from, to)),
        Just(Edit::Sort),
        index().prop_map(Edit::Rename),
        index().prop_map(Edit::SetImage),
        index().prop_map(Edit::SetPath),
    ];
    (
        prop::collection::vec(item, 1..7),
        prop::collection::vec(edit, 1..4),
    )
}

fn as_sent(items: &[Item]) -> Value {
    let with_hidden = |item: &Item| {
        let mut json = json!(item);
        item.hidden.inspect(|hidden| json["hidden"] = json!(hidden));
        json
    };
    items.iter().map(with_hidden).collect()
}

/// No handler's view can show that two namesakes changed places, if it sees no difference between
/// them afterwards that was there before.
fn swaps_namesakes_unseen(sent: &[Item], edited: &[Item]) -> bool {
    let origins: Vec<_> = edited
        .iter()
        .filter_map(|it| Some((&sent[it.hidden?], it)))
        .collect();
    let is_changed = |(was, is): &(&Item, &Item)| was != is;
    origins.iter().enumerate().any(|(at, one)| {
        origins[at..].iter().any(|other| {
            let are_alike =
                json!(one.0) == json!(other.0) || (is_changed(one) && is_changed(other));
            one.0.hidden > other.0.hidden && one.0.name == other.0.name && are_alike
        })
    })
}

#[test]
fn an_unknown_field_stays_with_its_item_or_the_call_fails() {
    let (patched, failed) = (std::cell::Cell::new(0), std::cell::Cell::new(0));
    let config = ProptestConfig {
        cases: seeded().cases.max(3000),
        ..seeded()
    };
    let result = TestRunner::new(config).run(&any_case(), |(mut sent, edits)| {
        (0..)
            .zip(&mut sent)
            .for_each(|(index, item)| item.hidden = Some(index));
        let edit = move |items: &mut Vec<Item>| {
            (0..)
                .zip(&edits)
                .for_each(|(serial, it)| it.apply(items, serial))
        };
        let mut truth = sent.clone();
        edit(&mut truth);
        prop_assume!(!swaps_namesakes_unseen(&sent, &truth));
        let outcome = edited_spec(as_sent(&sent), edit);
        if outcome.is_failure() {
            outcome.assert_failed("cannot tell which items of /spec the handler kept");
            failed.set(failed.get() + 1);
        } else {
            // With nothing of it left, an item is a new one by any reading.
            for item in &mut truth {
                let is_new = [&item.name, &item.mount_path, &item.image]
                    .iter()
                    .all(|it| it.starts_with("fresh"));
                item.hidden = item.hidden.filter(|_| !is_new);
            }
            prop_assert_eq!(&outcome.json()["spec"], &as_sent(&truth));
            patched.set(patched.get() + 1);
        }
        Ok(())
    });
    result.unwrap();
    assert!(
        patched > failed,
        "{patched:?} were patched and {failed:?} failed"
    );
}
