//! A patch holds the handler's edit and nothing else.

use std::collections::{BTreeSet, HashMap};

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{Container, Pod, PodSpec};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kb_runtime::prelude::*;
use kb_runtime::testing::Outcome;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::handlers::edited;
use crate::support::{pod, widget};

#[derive(Deserialize, Serialize)]
pub struct Widget<Spec> {
    pub spec: Spec,
}

/// Edits a Widget whose whole spec is an `S`.
pub fn edited_spec<S>(spec: Value, edit: impl Fn(&mut S) + Send + Sync + 'static) -> Outcome
where
    S: DeserializeOwned + Serialize + Send + Sync + 'static,
{
    edited(widget(spec), move |widget: &mut Widget<S>| {
        edit(&mut widget.spec)
    })
}

fn edited_pod(spec: Value, edit: fn(&mut PodSpec)) -> Outcome {
    edited(pod(spec), move |pod: &mut Pod| {
        edit(pod.spec.as_mut().unwrap())
    })
}

fn named(name: &str) -> Container {
    Container {
        name: name.into(),
        image: Some(format!("{name}:1")),
        ..Container::default()
    }
}

#[track_caller]
fn assert_patch(outcome: Outcome, patch: Value) {
    assert_eq!(Value::from(outcome.assert_allowed().patch()), patch);
}

#[track_caller]
fn assert_spec(outcome: Outcome, spec: Value) {
    assert_eq!(outcome.assert_allowed().json()["spec"], spec);
}

fn three_containers() -> Value {
    json!({"containers": [
        {"name": "a", "image": "x", "future": 1},
        {"name": "b", "image": "x", "future": 2},
        {"name": "c", "image": "x", "future": 3},
    ]})
}

#[test]
fn unknown_fields_survive_a_label() {
    let object = pod(json!({"future": 1, "containers": [{"name": "a", "future": 2}]}));
    let outcome = edited(object, |pod: &mut Pod| {
        _ = pod.labels_mut().insert("a".into(), "b".into())
    });
    assert_patch(
        outcome,
        json!([{"op": "add", "path": "/metadata/labels", "value": {"a": "b"}}]),
    );
}

#[test]
fn a_cleared_field_is_removed() {
    let outcome = edited_pod(json!({"hostname": "h", "future": 1}), |spec| {
        spec.hostname = None
    });
    assert_patch(outcome, json!([{"op": "remove", "path": "/spec/hostname"}]));
}

#[test]
fn an_insertion_leaves_its_neighbours_alone() {
    let outcome = edited_pod(three_containers(), |spec| {
        spec.containers.insert(0, named("new"))
    });
    assert_patch(
        outcome,
        json!([{"op": "add", "path": "/spec/containers/0", "value": {"name": "new", "image": "new:1"}}]),
    );
}

#[test]
fn a_removal_leaves_its_neighbours_alone() {
    let outcome = edited_pod(three_containers(), |spec| _ = spec.containers.remove(1));
    assert_patch(
        outcome,
        json!([{"op": "remove", "path": "/spec/containers/1"}]),
    );
}

#[test]
fn a_rotation_is_one_move() {
    let outcome = edited_pod(three_containers(), |spec| spec.containers.rotate_left(1));
    assert_patch(
        outcome,
        json!([{"op": "move", "from": "/spec/containers/0", "path": "/spec/containers/2"}]),
    );
}

#[test]
fn a_renaming_is_patched_only_if_it_need_not_be_told_from_a_replacement() {
    let rename = |spec: &mut PodSpec| spec.containers[1].name = "renamed".into();
    let failed = edited_pod(three_containers(), rename);
    failed.assert_failed("cannot tell which items of /spec/containers");
    assert!(!failed.message().unwrap().contains("`name`"), "{failed}");
    let known = json!({"containers": [{"name": "a", "image": "x"}, {"name": "b", "image": "x"}]});
    let outcome = edited_pod(known, rename);
    assert_patch(
        outcome,
        json!([{"op": "replace", "path": "/spec/containers/1/name", "value": "renamed"}]),
    );
}

#[test]
fn a_replacement_does_not_inherit_unknown_fields() {
    let mut wanted = three_containers();
    wanted["containers"][1] = json!({"name": "new", "image": "new:1"});
    assert_spec(
        edited_pod(three_containers(), |spec| spec.containers[1] = named("new")),
        wanted,
    );
}

#[test]
fn mounts_of_one_volume_are_told_apart_by_path() {
    let mount = |path, future| json!({"name": "data", "mountPath": path, "future": future});
    let spec =
        json!({"containers": [{"name": "a", "volumeMounts": [mount("/a", 1), mount("/b", 2)]}]});
    let outcome = edited_pod(spec, |spec| {
        let mounts = spec.containers[0].volume_mounts.as_mut().unwrap();
        mounts.remove(0);
        mounts[0].read_only = Some(true);
    });
    let left = json!([{"name": "data", "mountPath": "/b", "future": 2, "readOnly": true}]);
    assert_spec(
        outcome,
        json!({"containers": [{"name": "a", "volumeMounts": left}]}),
    );
}

#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Partial {
    name: String,
    mount_path: Option<String>,
    image: Option<String>,
}

#[test]
fn lookalikes_keep_their_order_in_a_sort() {
    let from = |secret| json!({"name": "DB", "valueFrom": {"secretKeyRef": {"name": secret}}});
    let outcome = edited_spec(
        json!([from("a"), from("b"), {"name": "A"}]),
        |env: &mut Vec<Partial>| env.sort_by(|one, other| one.name.cmp(&other.name)),
    );
    assert_spec(outcome, json!([{"name": "A"}, from("a"), from("b")]));
}

#[test]
fn a_mount_that_takes_anothers_path_keeps_its_own_fields() {
    let mounts = |old, new| json!([{"name": "old", "mountPath": old, "readOnly": true}, {"name": "new", "mountPath": new, "subPath": "v2"}]);
    let outcome = edited_spec(mounts("/data", "/data-new"), |mounts: &mut Vec<Partial>| {
        mounts[0].mount_path = Some("/data-old".into());
        mounts[1].mount_path = Some("/data".into());
    });
    assert_spec(outcome, mounts("/data-old", "/data"));
}

#[test]
fn a_new_container_never_inherits_from_one_with_the_same_image() {
    #[derive(Deserialize, Serialize)]
    struct Whole {
        name: String,
        image: String,
        #[serde(flatten)]
        rest: serde_json::Map<String, Value>,
    }
    let sent = json!([{"name": "debug", "image": "x", "securityContext": {"privileged": true}}]);
    let outcome = edited_spec(sent.clone(), |containers: &mut Vec<Partial>| {
        let image = containers.remove(0).image;
        containers.push(Partial {
            name: "logger".into(),
            image,
            ..Partial::default()
        });
    });
    outcome.assert_failed("by adding `#[serde(flatten)] rest: serde_json::Map");
    let outcome = edited_spec(sent, |containers: &mut Vec<Whole>| {
        let image = containers.remove(0).image;
        containers.push(Whole {
            name: "logger".into(),
            image,
            rest: Default::default(),
        });
    });
    assert_spec(outcome, json!([{"name": "logger", "image": "x"}]));
}

#[derive(Deserialize, Serialize)]
struct Respelled {
    since: Time,
    cpu: Quantity,
    ratio: f64,
    count: u64,
    unset: Option<String>,
    #[serde(default)]
    defaulted: Vec<String>,
    note: String,
}

#[test]
fn untouched_values_keep_their_spelling() {
    let item = json!({"since": "2027-01-01T02:00:00.5+02:00", "cpu": 2, "ratio": 1, "count": 9007199254740993_u64, "note": ""});
    let spec = json!([item, item]);
    edited_spec(spec.clone(), |_: &mut Vec<Respelled>| {}).assert_unchanged();
    let outcome = edited_spec(spec, |items: &mut Vec<Respelled>| {
        items[1].note = "x".into()
    });
    assert_patch(
        outcome,
        json!([{"op": "replace", "path": "/spec/1/note", "value": "x"}]),
    );
}

#[test]
fn a_parent_that_the_type_made_up_holds_only_the_edit() {
    let object = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"creationTimestamp": null}, "spec": {}});
    let outcome = edited(object, |deployment: &mut Deployment| {
        deployment
            .spec
            .as_mut()
            .unwrap()
            .template
            .metadata
            .get_or_insert_default()
            .name = Some("n".into());
    });
    assert_patch(
        outcome,
        json!([{"op": "add", "path": "/spec/template", "value": {"metadata": {"name": "n"}}}]),
    );
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Sparse {
    size: u32,
    colour: Option<String>,
    inner: Option<Box<Sparse>>,
}

#[test]
fn unset_options_never_become_nulls() {
    let outcome = edited_spec(json!({"colour": "red"}), |spec: &mut Sparse| {
        spec.colour = None;
        spec.inner = Some(Box::new(Sparse {
            size: 2,
            ..Sparse::default()
        }));
    });
    assert_spec(outcome, json!({"inner": {"size": 2}}));
}

#[test]
fn a_null_list_can_be_appended_to() {
    let outcome = edited_pod(json!({"containers": null}), |spec| {
        spec.containers.push(named("a"))
    });
    assert_spec(
        outcome,
        json!({"containers": [{"name": "a", "image": "a:1"}]}),
    );
}

#[test]
fn an_untyped_handler_can_set_null_and_keeps_unknown_metadata() {
    let mut object = widget(json!({"a": 1}));
    object["metadata"] = json!({"future": 1});
    let outcome = edited(object, |object: &mut DynamicObject| {
        object.data["spec"]["a"] = Value::Null
    });
    assert_patch(
        outcome,
        json!([{"op": "replace", "path": "/spec/a", "value": null}]),
    );
}

#[derive(Deserialize, Serialize)]
pub struct OnlyImage {
    pub image: String,
}

#[test]
fn items_without_identity_can_be_edited_in_place() {
    let spec = json!([{"name": "a", "image": "x"}, {"name": "b", "image": "y"}, {"name": "c", "image": "z"}]);
    let outcome = edited_spec(spec, |items: &mut Vec<OnlyImage>| {
        items.iter_mut().for_each(|item| item.image = "y".into())
    });
    assert_spec(
        outcome,
        json!([{"name": "a", "image": "y"}, {"name": "b", "image": "y"}, {"name": "c", "image": "y"}]),
    );
}

#[test]
fn removing_one_of_two_lookalikes_fails_only_if_it_matters_which() {
    let remove_first = |items: &mut Vec<OnlyImage>| _ = items.remove(0);
    edited_spec(
        json!([{"name": "a", "image": "x"}, {"name": "b", "image": "x"}]),
        remove_first,
    )
    .assert_failed("cannot tell which items of /spec the handler kept");
    let twin = json!({"name": "a", "image": "x"});
    assert_spec(
        edited_spec(json!([twin, twin]), remove_first),
        json!([twin]),
    );
}

#[test]
fn an_edit_that_cannot_be_told_from_an_insertion_fails() {
    let outcome = edited_spec(
        json!([{"name": "a", "image": "x"}]),
        |items: &mut Vec<OnlyImage>| {
            items[0].image = "y".into();
            items.push(OnlyImage { image: "z".into() });
        },
    );
    outcome.assert_failed("cannot tell which items of /spec");
}

#[test]
fn a_set_keeps_the_order_that_was_sent_and_loses_every_copy() {
    let outcome = edited_spec(json!(["c", "a", "b", "a"]), |set: &mut BTreeSet<String>| {
        set.remove("a");
        set.insert("aa".into());
    });
    assert_spec(outcome, json!(["c", "b", "aa"]));
}

#[derive(Serialize)]
struct EvenOnly(Vec<u8>);

impl<'de> Deserialize<'de> for EvenOnly {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(
            Vec::<u8>::deserialize(deserializer)?
                .into_iter()
                .filter(|number| number % 2 == 0)
                .collect(),
        ))
    }
}

#[test]
fn items_that_the_type_drops_stay_in_place() {
    let outcome = edited_spec(json!([1, 2, 3, 4, 5, 6, 7]), |even: &mut EvenOnly| {
        _ = even.0.remove(1)
    });
    assert_patch(outcome, json!([{"op": "remove", "path": "/spec/3"}]));
}

#[derive(Deserialize, Serialize)]
enum Shape {
    Dot,
    Circle(u8),
    Line(u8, u8),
    Box { width: u8 },
}

#[test]
fn enums_and_numeric_keys_have_the_shapes_that_serde_json_gives_them() {
    let spec = json!({"1": "Dot", "2": {"Circle": 1}, "3": {"Line": [1, 2]}, "4": {"Box": {"width": 1, "future": 1}}});
    let outcome = edited_spec(spec, |shapes: &mut HashMap<u8, Shape>| {
        shapes.extend([
            (1, Shape::Circle(9)),
            (2, Shape::Dot),
            (3, Shape::Line(1, 9)),
            (4, Shape::Box { width: 9 }),
        ]);
    });
    assert_spec(
        outcome,
        json!({"1": {"Circle": 9}, "2": "Dot", "3": {"Line": [1, 9]}, "4": {"Box": {"width": 9, "future": 1}}}),
    );
}

/// A quadratic pass would take many minutes here.
#[test]
fn a_long_list_is_edited_and_reordered_exactly() {
    #[derive(Deserialize, Serialize)]
    struct Variable {
        name: String,
        value: u32,
    }
    let item = |index: u32, value: u32| json!({"name": format!("v{index}"), "value": value, "future": index});
    let outcome = edited_spec(
        (0..20_000).map(|index| item(index, 0)).collect(),
        |items: &mut Vec<Variable>| {
            items.iter_mut().for_each(|item| item.value = 1);
            items.rotate_left(100);
        },
    );
    assert_spec(
        outcome,
        (100..20_000)
            .chain(0..100)
            .map(|index| item(index, 1))
            .collect(),
    );
}
