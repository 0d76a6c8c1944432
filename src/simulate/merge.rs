//! Carrying a change to an object over to another form of the same object.
//!
//! A manifest and the stored object differ by what the cluster filled in. A webhook's change to the
//! stored form is shown on the manifest, and a change to the manifest is applied to the stored form.

use std::collections::{HashMap, HashSet, VecDeque};

use serde_json::{Map, Value};

use super::apiserver::edit::Edit;

/// Makes in `manifest` the change from `before` to `after`, and copies nothing that did not change.
pub(super) fn carry_over(before: &Value, after: &Value, manifest: &mut Value) {
    match (before, after) {
        _ if before == after => {}
        (Value::Object(before), Value::Object(after)) => {
            let fields = without_removed(before, after, manifest);
            for (key, new) in after {
                let old = before.get(key);
                if old != Some(new) {
                    let field = fields.entry(key).or_insert(Value::Null);
                    carry_over(old.unwrap_or(&Value::Null), new, field);
                }
            }
        }
        (Value::Array(before), Value::Array(after)) => {
            let mut written = take_items(manifest);
            let in_manifest = align(before, &written);
            let items = (after.iter().zip(align(after, before))).filter_map(|(new, origin)| {
                let Some((old, index)) =
                    origin.and_then(|at| Some((&before[at], in_manifest[at]?)))
                else {
                    // What the cluster added stays out, unless the webhook changed it.
                    return origin
                        .is_none_or(|at| before[at] != *new)
                        .then(|| new.clone());
                };
                let mut item = written[index].take();
                carry_over(old, new, &mut item);
                Some(item)
            });
            *manifest = items.collect();
        }
        _ => *manifest = after.clone(),
    }
}

/// Copies the volumes of `pod` that `manifest` mounts but lacks. An injector may give its container
/// the token volume that the cluster added, which would have another name the next time.
pub(super) fn carry_mounted_volumes(pod: &Value, manifest: &mut Value) {
    let names = |pattern| HashSet::<_>::from_iter(manifest.all(pattern));
    let mounted = names("spec.initContainers|containers.*.volumeMounts.*.name");
    let lacking = &mounted - &names("spec.volumes.*.name");
    let volumes = pod.list("spec.volumes").iter();
    for volume in Vec::from_iter(volumes.filter(|it| lacking.contains(&it["name"]))) {
        manifest.push("spec.volumes", volume.clone());
    }
}

/// Whether the lists of named items are merged or replaced when a manifest is applied.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lists {
    /// As for built-in kinds, where a container that a mutator added stays.
    MergedByName,
    /// As for custom resources.
    Replaced,
}

/// Does to `stored` what `kubectl apply` does: sets all that `new` has, and removes what only the
/// `earlier` manifest had.
pub(super) fn apply(earlier: &Value, new: &Value, stored: &mut Value, lists: Lists) {
    match new {
        Value::Object(new) => {
            let none = Map::new();
            let earlier = earlier.as_object().unwrap_or(&none);
            let fields = without_removed(earlier, new, stored);
            for (key, value) in new {
                let old = earlier.get(key);
                // A manifest that kubectl wrote has `creationTimestamp: null`, which changes nothing.
                if !value.is_null() || old != Some(value) {
                    let field = fields.entry(key).or_insert(Value::Null);
                    apply(old.unwrap_or(&Value::Null), value, field, lists);
                }
            }
        }
        Value::Array(new) if lists == Lists::MergedByName && new.iter().all(is_merged) => {
            let earlier = earlier.as_array().map_or(&[][..], Vec::as_slice);
            let mut held = take_items(stored);
            let (was_applied, in_earlier) = (align(&held, earlier), align(new, earlier));
            let mut items = Vec::new();
            for ((item, at), origin) in new.iter().zip(align(new, &held)).zip(in_earlier) {
                let mut merged = at.map(|at| held[at].take()).unwrap_or_default();
                apply(
                    origin.map_or(&Value::Null, |at| &earlier[at]),
                    item,
                    &mut merged,
                    lists,
                );
                items.push(merged);
            }
            for (index, (item, origin)) in held.into_iter().zip(was_applied).enumerate() {
                if origin.is_none() && is_merged(&item) {
                    items.insert(index.min(items.len()), item);
                }
            }
            *stored = items.into();
        }
        _ => *stored = new.clone(),
    }
}

fn is_merged(item: &Value) -> bool {
    name_of(item).is_some()
}

/// The fields of `target`, made a mapping, without those that `before` has and `after` lacks.
fn without_removed<'a>(
    before: &Map<String, Value>,
    after: &Map<String, Value>,
    target: &'a mut Value,
) -> &'a mut Map<String, Value> {
    if !target.is_object() {
        *target = Map::new().into();
    }
    let fields = target.as_object_mut().expect("it was just made one");
    fields.retain(|key, _| after.contains_key(key) || !before.contains_key(key));
    fields
}

fn take_items(list: &mut Value) -> Vec<Value> {
    list.as_array_mut().map(std::mem::take).unwrap_or_default()
}

/// What names an item in its list.
fn name_of(item: &Value) -> Option<&Value> {
    let mut keys = ["mountPath", "containerPort", "port", "name"].into_iter();
    keys.find_map(|key| item.get(key))
}

/// For each of `items`, the index of the same item in `others`: an equal one, or else one of the
/// same name, or else, for a mapping with no name, the next such mapping.
fn align(items: &[Value], others: &[Value]) -> Vec<Option<usize>> {
    let likenesses: [fn(&Value) -> Option<&Value>; 2] = [
        |item| Some(item),
        |item| name_of(item).or(item.is_object().then_some(&Value::Null)),
    ];
    let (mut pairs, mut is_taken) = (vec![None; items.len()], vec![false; others.len()]);
    for likeness in likenesses {
        let mut free = HashMap::<_, VecDeque<_>>::new();
        for (index, other) in others.iter().enumerate().filter(|(at, _)| !is_taken[*at]) {
            if let Some(like) = likeness(other) {
                free.entry(like).or_default().push_back(index);
            }
        }
        for (pair, item) in pairs
            .iter_mut()
            .zip(items)
            .filter(|(pair, _)| pair.is_none())
        {
            *pair = likeness(item).and_then(|like| free.get_mut(like)?.pop_front());
            pair.inspect(|index| is_taken[*index] = true);
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_volume_that_the_cluster_added_comes_along_once_it_is_mounted() {
        let pod =
            json!({"spec": {"volumes": [{"name": "own"}, {"name": "token"}, {"name": "other"}]}});
        let mut manifest = json!({"spec": {
            "containers": [{"volumeMounts": [{"name": "own"}, {"name": "token"}]}],
            "volumes": [{"name": "own"}],
        }});
        carry_mounted_volumes(&pod, &mut manifest);
        let expected = json!([{"name": "own"}, {"name": "token"}]);
        assert_eq!(manifest["spec"]["volumes"], expected);
    }

    #[test]
    fn a_webhooks_change_reaches_the_manifest_without_the_defaults() {
        let mut manifest = json!({"containers": [{"name": "app", "image": "a", "tty": true}]});
        let before = json!({
            "containers": [{"name": "app", "image": "a", "tty": true, "imagePullPolicy": "Always"}],
            "securityContext": {"sysctls": []},
            "tolerations": [{"key": "not-ready"}],
        });
        let after = json!({
            "containers": [{"name": "proxy"}, {"name": "app", "image": "b", "imagePullPolicy": "Always"}],
            "securityContext": {"sysctls": [], "runAsUser": 1},
            "tolerations": [{"key": "not-ready"}, {"key": "gpu"}],
        });
        carry_over(&before, &after, &mut manifest);
        let expected = json!({
            "containers": [{"name": "proxy"}, {"name": "app", "image": "b"}],
            "securityContext": {"runAsUser": 1},
            "tolerations": [{"key": "gpu"}],
        });
        assert_eq!(manifest, expected);
    }

    #[test]
    fn applying_keeps_what_others_added_and_removes_what_the_manifest_dropped() {
        let earlier =
            json!({"a": 1, "args": ["x"], "list": [{"name": "app", "tty": true}, {"name": "old"}]});
        let new = json!({"args": ["y"], "list": [{"name": "app"}]});
        let stored = json!({
            "a": 1, "uid": "u", "args": ["x", "added"],
            "list": [{"name": "proxy"}, {"name": "app", "tty": true, "default": 1}, {"name": "old"}],
        });
        for (lists, list) in [
            (
                Lists::MergedByName,
                json!([{"name": "proxy"}, {"name": "app", "default": 1}]),
            ),
            (Lists::Replaced, json!([{"name": "app"}])),
        ] {
            let mut result = stored.clone();
            apply(&earlier, &new, &mut result, lists);
            assert_eq!(result, json!({"uid": "u", "args": ["y"], "list": list}));
        }
    }

    fn value() -> impl Strategy<Value = Value> {
        (0..3)
            .prop_map(Value::from)
            .prop_recursive(4, 32, 4, |inner| {
                let key = prop::sample::select(&["name", "port", "a"][..]).prop_map(String::from);
                prop_oneof![
                    prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                    prop::collection::vec((key, inner), 0..3).prop_map(Value::from_iter),
                ]
            })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn where_the_cluster_added_nothing_both_give_the_new_form(before in value(), after in value()) {
            let (mut carried, mut applied) = (before.clone(), before.clone());
            carry_over(&before, &after, &mut carried);
            apply(&before, &after, &mut applied, Lists::MergedByName);
            prop_assert_eq!([&carried, &applied], [&after; 2]);
        }
    }
}
