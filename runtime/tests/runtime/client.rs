//! The client that answers from supplied objects.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Pod};
use kb_runtime::prelude::*;
use kb_runtime::testing::Webhook;
use kb_runtime::{Routes, Startup};
use kube::api::{ApiResource, GroupVersionKind, ListParams, PostParams, WatchEvent, WatchParams};
use kube::{Api, Client};
use serde_json::json;

use crate::support::{assert_contains, pod};
use crate::widgets;

const OBJECTS: &str = "
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop, labels: {tier: web, x: z}}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: b, namespace: shop, labels: {tier: db}}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec: {group: example.com, names: {kind: Mouse, plural: mice}}
---
{apiVersion: example.com/v1, kind: Mouse, metadata: {name: jerry}}
";

async fn read_settings(_: &Pod, _: &Request<Pod>, client: &Client) -> Verdict {
    Api::<ConfigMap>::namespaced(client.clone(), "shop")
        .get("settings")
        .await?;
    Ok(allow())
}

fn reader() -> Webhook<Client> {
    Webhook::new(
        read_settings,
        Routes::new().validating("/", read_settings),
        async |startup: Startup| Ok(startup.client()),
    )
}

/// The client that a project's state would be given.
async fn offline_client() -> Client {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    let new_state = async |startup: Startup| {
        _ = sender.send(startup.client());
        Ok(startup.client())
    };
    let webhook = Webhook::new(
        read_settings,
        Routes::new().validating("/", read_settings),
        new_state,
    );
    _ = webhook.with_objects(OBJECTS).create(pod(json!({}))).await;
    receiver.await.unwrap()
}

#[tokio::test]
async fn a_read_finds_what_was_supplied_and_says_what_was_not() {
    let settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}}";
    reader()
        .with_objects(settings)
        .create(pod(json!({})))
        .await
        .assert_allowed();
    let outcome = reader().create(pod(json!({}))).await;
    outcome.assert_failed("is not among the objects supplied");
    assert_eq!(
        outcome.missing_objects(),
        ["/api/v1/namespaces/shop/configmaps/settings"]
    );
}

#[tokio::test]
async fn objects_are_found_by_scope_and_plural() {
    let client = offline_client().await;
    assert!(
        Api::<Namespace>::all(client.clone())
            .get_opt("shop")
            .await
            .unwrap()
            .is_some()
    );
    let defaults = Api::<ConfigMap>::default_namespaced(client.clone());
    assert!(
        defaults.get_opt("c").await.unwrap().is_some()
            && defaults.get_opt("a").await.unwrap().is_none()
    );
    let mice = ApiResource::from_gvk_with_plural(
        &GroupVersionKind::gvk("example.com", "v1", "Mouse"),
        "mice",
    );
    assert!(
        Api::<DynamicObject>::all_with(client, &mice)
            .get_opt("jerry")
            .await
            .unwrap()
            .is_some()
    );
}

#[tokio::test]
async fn lists_honour_selectors() {
    let maps = Api::<ConfigMap>::all(offline_client().await);
    let names = async |parameters: ListParams| -> String {
        maps.list(&parameters)
            .await
            .unwrap()
            .iter()
            .map(ResourceExt::name_any)
            .collect()
    };
    let cases = [
        ("", "cab"),
        ("tier=web", "a"),
        ("tier==db", "b"),
        ("tier!=web", "cb"),
        ("tier in (web, db),!x", "b"),
        ("tier notin (web),tier", "b"),
    ];
    for (selector, wanted) in cases {
        assert_eq!(
            names(ListParams::default().labels(selector)).await,
            wanted,
            "{selector}"
        );
    }
    assert_eq!(
        names(ListParams::default().fields("metadata.namespace=shop,metadata.name!=a")).await,
        "b"
    );
}

#[tokio::test]
async fn a_watch_starts_with_what_there_is() {
    let maps = Api::<ConfigMap>::namespaced(offline_client().await, "shop");
    let watch = maps
        .watch(&WatchParams::streaming_lists(), "0")
        .await
        .unwrap();
    let events: Vec<_> = watch.take(3).try_collect().await.unwrap();
    assert!(matches!(
        events[..],
        [
            WatchEvent::Added(_),
            WatchEvent::Added(_),
            WatchEvent::Bookmark(_)
        ]
    ));
}

#[tokio::test]
async fn writes_are_refused() {
    let maps = Api::<ConfigMap>::namespaced(offline_client().await, "shop");
    let error = maps
        .create(&PostParams::default(), &ConfigMap::default())
        .await
        .unwrap_err();
    assert_contains(&error.to_string(), "there is no cluster to POST");
}

#[tokio::test]
async fn requests_wait_for_the_state_to_be_ready() {
    async fn needs_cache(_: &Pod, _: &Request<Pod>, filled: &Arc<AtomicBool>) -> Verdict {
        if filled.load(Ordering::SeqCst) {
            Ok(allow())
        } else {
            Err(deny("the cache is empty"))
        }
    }
    let new_state = async |startup: Startup| {
        let (hold, filled) = (
            startup.hold_readiness("filling"),
            Arc::new(AtomicBool::new(false)),
        );
        let filling = Arc::clone(&filled);
        tokio::spawn(async move {
            filling.store(true, Ordering::SeqCst);
            drop(hold);
        });
        Ok(filled)
    };
    let webhook = Webhook::new(
        needs_cache,
        Routes::new().validating("/", needs_cache),
        new_state,
    );
    webhook.create(pod(json!({}))).await.assert_allowed();
}

#[tokio::test]
async fn what_the_state_lacks_is_said_of_every_request() {
    async fn anything(_: &Pod, _: &Request<Pod>, _: &()) -> Verdict {
        Ok(allow())
    }
    let new_state = async |startup: Startup| {
        let maps = Api::<ConfigMap>::all(startup.client());
        Ok(maps.list(&ListParams::default()).await.map(drop)?)
    };
    let webhook = Webhook::new(anything, Routes::new().validating("/", anything), new_state);
    for _ in 0..2 {
        let outcome = webhook.create(pod(json!({}))).await;
        assert_eq!(outcome.missing_objects(), ["/api/v1/configmaps"]);
    }
}

#[tokio::test]
async fn the_projects_own_kinds_need_no_crd() {
    struct Goose;
    impl kube::CustomResourceExt for Goose {
        fn crd() -> widgets::Crd {
            let mut crd = widgets::crd("v1", json!({}), json!({}));
            (crd.spec.names.kind, crd.spec.names.plural) = ("Goose".into(), "geese".into());
            crd
        }
        fn crd_name() -> &'static str {
            "geese.shop.example.com"
        }
        fn api_resource() -> ApiResource {
            let kind = GroupVersionKind::gvk("shop.example.com", "v1", "Goose");
            ApiResource::from_gvk_with_plural(&kind, "geese")
        }
        fn shortnames() -> &'static [&'static str] {
            &[]
        }
    }
    async fn read_goose(_: &Pod, _: &Request<Pod>, client: &Client) -> Verdict {
        let geese = <Goose as kube::CustomResourceExt>::api_resource();
        let geese = Api::<DynamicObject>::all_with(client.clone(), &geese);
        Ok(geese.get("gander").await.map(|_| allow())?)
    }
    let routes = Routes::new().validating("/", read_goose);
    let new_state = async |startup: Startup| Ok(startup.client());
    Webhook::new(read_goose, routes.defining::<Goose>(), new_state)
        .with_objects("{apiVersion: shop.example.com/v1, kind: Goose, metadata: {name: gander}}")
        .create(pod(json!({})))
        .await
        .assert_allowed();
}
