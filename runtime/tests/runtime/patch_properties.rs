//! Random edits, checked by applying each patch with the `json-patch` crate, as the test kit does.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::Index;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::patches::{OnlyImage, edited_spec};
use crate::support::{any_json, seeded};

/// An item as the API server has it. The handler's type lacks `future`.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
struct Item<Future> {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<u8>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    children: Vec<Item<Future>>,
    #[serde(flatten)]
    future: Future,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
struct Known {
    #[serde(skip_serializing_if = "Option::is_none")]
    future: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
struct Unknown {}

#[derive(Clone, Debug)]
enum RandomEdit {
    Insert(Index),
    Remove(Index),
    Swap(Index, Index),
    Rotate(Index),
    Reverse,
    Set(Index, Option<u8>),
    Inside(Index, Box<RandomEdit>),
}

impl RandomEdit {
    /// `serial` names a new item.
    fn apply<F: Default>(&self, items: &mut Vec<Item<F>>, serial: usize) {
        let length = items.len();
        match self {
            Self::Insert(at) => {
                let item = Item {
                    name: format!("new-{serial}"),
                    value: Some(200),
                    ..Item::default()
                };
                items.insert(at.index(length + 1), item);
            }
            _ if items.is_empty() => {}
            Self::Remove(at) => _ = items.remove(at.index(length)),
            Self::Swap(one, other) => items.swap(one.index(length), other.index(length)),
            Self::Rotate(by) => items.rotate_left(by.index(length)),
            Self::Reverse => items.reverse(),
            Self::Set(at, value) => {
                // A new item that looked like a removed one would be a renaming.
                let item = &mut items[at.index(length)];
                if !item.name.starts_with("new") {
                    item.value = *value;
                }
            }
            Self::Inside(at, step) => step.apply(&mut items[at.index(length)].children, serial),
        }
    }
}

fn any_step() -> impl Strategy<Value = RandomEdit> {
    let index = any::<Index>;
    let step = prop_oneof![
        index().prop_map(RandomEdit::Insert),
        index().prop_map(RandomEdit::Remove),
        (index(), index()).prop_map(|(one, other)| RandomEdit::Swap(one, other)),
        index().prop_map(RandomEdit::Rotate),
        Just(RandomEdit::Reverse),
        (index(), prop::option::of(0..3_u8)).prop_map(|(at, value)| RandomEdit::Set(at, value)),
    ];
    step.prop_recursive(1, 2, 1, move |step| {
        (index(), step).prop_map(|(at, step)| RandomEdit::Inside(at, Box::new(step)))
    })
}

fn items(prefix: &str, sizes: &[usize]) -> Vec<Item<Known>> {
    let item = |(index, &size): (usize, &usize)| {
        let name = format!("{prefix}{index}");
        let children = items(&format!("{name}."), &vec![0; size]);
        Item {
            future: Known {
                future: Some(name.clone()),
            },
            name,
            value: Some(index as u8 % 2),
            children,
        }
    };
    sizes.iter().enumerate().map(item).collect()
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
struct Cell {
    row: u8,
    column: u8,
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_untyped_edit_gives_exactly_the_edited_document(before in any_json(), after in any_json()) {
        let replacement = after.clone();
        let outcome = edited_spec(before.clone(), move |spec: &mut Value| *spec = replacement.clone());
        prop_assert_eq!(&outcome.assert_allowed().json()["spec"], &after);
        prop_assert_eq!(outcome.patch().is_empty(), before == after);
    }

    #[test]
    fn an_untyped_list_can_become_any_selection_of_its_items(
        before in prop::collection::vec(any_json(), 1..8),
        picks in prop::collection::vec(any::<Index>(), 0..10),
    ) {
        let after: Value = picks.iter().map(|pick| pick.get(&before).clone()).collect();
        let replacement = after.clone();
        let outcome = edited_spec(before.into(), move |spec: &mut Value| *spec = replacement.clone());
        prop_assert_eq!(&outcome.assert_allowed().json()["spec"], &after);
    }

    #[test]
    fn unknown_fields_stay_with_their_item(
        sizes in prop::collection::vec(0..5_usize, 0..9),
        steps in prop::collection::vec(any_step(), 0..8),
    ) {
        let mut whole = items("item-", &sizes);
        let sent = json!(whole);
        steps.iter().enumerate().for_each(|(serial, step)| step.apply(&mut whole, serial));
        let outcome = edited_spec(sent, move |items: &mut Vec<Item<Unknown>>| {
            steps.iter().enumerate().for_each(|(serial, step)| step.apply(items, serial));
        });
        prop_assert_eq!(&outcome.assert_allowed().json()["spec"], &json!(whole));
    }

    #[test]
    fn items_with_no_identity_are_edited_in_place(images in prop::collection::vec("[abc]", 0..8), target in "[abc]") {
        let mirrored = move |image: &str| if image == target { format!("mirror/{image}") } else { image.to_owned() };
        let list = |image: &dyn Fn(&str) -> String| -> Value {
            images.iter().enumerate().map(|(index, old)| json!({"future": index, "image": image(old)})).collect()
        };
        let (sent, wanted) = (list(&str::to_owned), list(&mirrored));
        let outcome = edited_spec(sent, move |items: &mut Vec<OnlyImage>| {
            items.iter_mut().for_each(|item| item.image = mirrored(&item.image));
        });
        prop_assert_eq!(&outcome.assert_allowed().json()["spec"], &wanted);
    }

    #[test]
    fn a_set_loses_just_the_items_removed(cells in prop::collection::vec((0..3_u8, 0..3_u8), 0..10), doomed in 0..3_u8) {
        let cell = |(index, (row, column)): (usize, &(u8, u8))| json!({"row": row, "column": column, "future": index});
        let sent: Vec<_> = cells.iter().enumerate().map(cell).collect();
        let wanted: Value = sent.iter().filter(|cell| cell["column"] != doomed).cloned().collect();
        let outcome = edited_spec(sent.into(), move |set: &mut BTreeSet<Cell>| set.retain(|cell| cell.column != doomed));
        prop_assert_eq!(&outcome.assert_allowed().json()["spec"], &wanted);
    }
}
