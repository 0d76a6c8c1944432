use proptest::prelude::*;

use super::*;
use crate::testing::{assert_contains, seeded};

fn parsed<T: FromStr<Err = Error> + fmt::Display>(text: &str) -> String {
    text.parse::<T>()
        .map_or_else(|error| error.to_string(), |name| name.to_string())
}

#[test]
fn names_are_put_in_their_usual_form() {
    assert_eq!(parsed::<Group>("Core"), "");
    assert_eq!(parsed::<Group>("Shop.Example.com"), "shop.example.com");
    assert_eq!(parsed::<Kind>("HTTPRoute"), "HTTPRoute");
    assert_eq!(parsed::<WebhookPath>("/a.b/c/"), "/a.b/c");
    assert_eq!(slug("  Café_Hooks 2!"), "cafe-hooks-2");
}

#[test]
fn a_bad_name_is_refused_with_its_rule() {
    for (message, reason) in [
        (parsed::<Group>("apps/v1"), "is an apiVersion"),
        (parsed::<Domain>("a..b"), "is not a domain"),
        (parsed::<Version>("1"), "is not an API version"),
        (parsed::<Label>(&"a".repeat(64)), "at most 63"),
        (parsed::<ProjectName>(&"a".repeat(48)), "at most 47"),
        (parsed::<ProjectName>("Kube"), "into kube-system"),
        (parsed::<WebhookPath>("/a//b"), "refuses the path"),
        (parsed::<FolderPath>("a/../b"), "cannot name the folder"),
    ] {
        assert_contains(&message, reason);
    }
}

#[test]
fn a_group_gets_the_domain_once() {
    let domain = "example.com".parse().unwrap();
    for (group, expected) in [
        ("", "example.com"),
        ("shop", "shop.example.com"),
        ("shop.example.com", "shop.example.com"),
        ("myexample.com", "myexample.com.example.com"),
    ] {
        assert_eq!(
            &*group.parse::<Group>().unwrap().under(&domain).unwrap(),
            expected
        );
    }
}

#[test]
fn versions_sort_as_kubernetes_prefers_them() {
    let best_first = [
        "v10",
        "v2",
        "v11beta2",
        "v3beta10",
        "v3beta2",
        "v12alpha1",
        "foo1",
    ];
    let priorities = best_first.map(|text| text.parse::<Version>().unwrap().priority());
    assert!(priorities.is_sorted_by(|a, b| a > b), "{priorities:?}");
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_accepted_folder_name_leaves_room_for_the_service(folder in "\\PC{0,60}") {
        if let Ok(name) = slug(&folder).parse::<ProjectName>() {
            prop_assert!(is_lettered_label(&(name.to_string() + "-webhook-service")));
        }
    }

    #[test]
    fn long_labels_stay_valid_and_apart_when_shortened(start in "[a-z][a-z-]{50,80}") {
        let [one, other] = ["a", "b"].map(|end| shorten(&(start.clone() + end), 63, '-'));
        prop_assert!(is_label(&one), "{}", one);
        prop_assert_ne!(one, other);
    }
}
