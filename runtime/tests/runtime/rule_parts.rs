//! Quantities, a Pod's resources, images and caches.

use k8s_openapi::api::core::v1::{ConfigMap, PodSpec};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity as Text;
use kb_runtime::prelude::*;
use kb_runtime::testing::Webhook;
use kb_runtime::{Cache, Image, InvalidImage, Quantity, Routes, Startup, pod_limits, pod_requests};
use proptest::prelude::{ProptestConfig, proptest};
use proptest::test_runner::RngSeed;
use serde_json::{Value, from_value, json};

fn quantity(text: &str) -> Quantity {
    text.parse().unwrap()
}

fn image(text: &str) -> Image {
    text.parse().unwrap()
}

#[test]
fn quantities_convert_and_calculate() {
    let read: Vec<Quantity> = from_value(json!(["1024Mi", 2, 0.5, null])).unwrap();
    assert_eq!(json!(read), json!(["1Gi", "2", "500m", "0"]));
    let error = from_value::<Quantity>(json!("1GB")).unwrap_err();
    assert!(error.to_string().contains("is not a quantity"), "{error}");
    assert_eq!(Text::from(quantity("256Mi") * 4).0, "1Gi");
    assert_eq!(Quantity::try_from(&Text("1e3".into())), Ok(quantity("1k")));
    assert_eq!((quantity("1") - quantity("250m")).to_string(), "750m");
    assert_eq!(read.into_iter().skip(1).sum::<Quantity>(), quantity("2.5"));
    let huge = quantity(&"9".repeat(38));
    assert!(huge.clone() * i64::MAX > huge);
}

#[test]
fn a_pod_asks_for_its_peak() {
    let totals = |spec: &Value| {
        let spec: PodSpec = from_value(spec.clone()).unwrap();
        json!([pod_requests(&spec).unwrap(), pod_limits(&spec).unwrap()])
    };
    let limited = |cpu: &str| json!({"name": "a", "resources": {"limits": {"cpu": cpu}}});
    let mut sidecar = limited("1");
    sidecar["restartPolicy"] = "Always".into();
    let mut spec = json!({"containers": [limited("1"), limited("500m")]});
    assert_eq!(totals(&spec), json!([{"cpu": "1500m"}, {"cpu": "1500m"}]));
    spec["initContainers"] = json!([limited("3"), sidecar]);
    assert_eq!(totals(&spec), json!([{"cpu": "3"}, {"cpu": "3"}]));
    spec["initContainers"] = json!([sidecar, limited("3")]);
    assert_eq!(totals(&spec), json!([{"cpu": "4"}, {"cpu": "4"}]));
    spec["overhead"] = json!({"cpu": "1"});
    for unbounded in [limited("0"), json!({"name": "a"})] {
        spec["containers"][1] = unbounded;
        assert_eq!(totals(&spec), json!([{"cpu": "5"}, {}]));
    }
    spec["resources"] = json!({"limits": {"cpu": "8", "memory": "1Gi"}});
    let limits = json!({"cpu": "9", "memory": "1Gi"});
    assert_eq!(
        totals(&spec),
        json!([{"cpu": "5", "memory": "1Gi"}, limits])
    );
    spec["resources"]["requests"] = json!({"cpu": "6"});
    assert_eq!(
        totals(&spec),
        json!([{"cpu": "7", "memory": "1Gi"}, limits])
    );
}

#[test]
fn images_follow_the_runtimes_rules() {
    for text in [
        "nginx",
        "library/nginx",
        "docker.io/nginx",
        "index.docker.io/nginx",
    ] {
        assert_eq!(image(text).to_string(), "docker.io/library/nginx");
    }
    let local = image("localhost:5000/a");
    assert_eq!(
        (local.registry(), local.repository(), local.tag()),
        ("localhost:5000", "a", None)
    );
    assert_eq!(image("localhost:5000").tag(), Some("5000"));
    let digest = format!("sha256:{}", "0".repeat(64));
    let both = image(&format!("[::1]:5000/a/b:latest@{digest}"));
    assert_eq!(
        (both.tag(), both.digest()),
        (Some("latest"), Some(&*digest))
    );
    assert!(both.is_pinned() && !local.is_pinned() && !image("a:latest").is_pinned());
    for text in [
        "",
        "A",
        "a:",
        "a:-1",
        "a//b",
        "a@sha256:abc",
        " a",
        "a:1/b:2:3",
        &digest[7..],
    ] {
        assert_eq!(text.parse::<Image>(), Err(InvalidImage), "{text}");
    }
    let places = [
        "ghcr.io",
        "GHCR.io/acme/",
        "ghcr.io/acme/app",
        "ghcr.io/ac",
        "ghcr",
        "",
    ];
    assert_eq!(
        places.map(|place| image("ghcr.io/acme/app:1").is_from(place)),
        [true, true, true, false, false, false]
    );
    assert_eq!(
        image("nginx:1").moved_to("m.example/hub"),
        Ok(image("m.example/hub/library/nginx:1"))
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_image_prints_as_itself(text in "([abA]{1,2}[./:_-]){0,3}[ab1]") {
        if let Ok(parsed) = text.parse::<Image>() {
            assert_eq!(image(&parsed.to_string()), parsed);
        }
    }

    #[test]
    fn a_product_is_a_repeated_sum(text in "-?[0-9]{1,6}(\\.[0-9]{1,3})?(m|k|Mi|e2)?", times in 0..9_i64) {
        let sum: Quantity = (0..times).map(|_| quantity(&text)).sum();
        assert_eq!((quantity(&text) * times).to_string(), sum.to_string());
    }
}

#[tokio::test]
async fn a_cache_is_filled_before_the_first_call_and_is_not_copied() {
    async fn count(_: &Value, _: &Request<Value>, maps: &Cache<ConfigMap>) -> Verdict {
        let (all, first) = (maps.snapshot()?, maps.get(Some("shop"), "a")?.unwrap());
        assert!(std::ptr::eq(all.iter().next().unwrap(), &*first));
        Err(deny(format!("{} maps", all.iter().len())))
    }
    let map = |name: &str, data: Value| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "shop"}, "data": data});
    let beside = async |data: Value| {
        let routes = Routes::new().validating("/", count);
        Webhook::new(count, routes, async |startup: Startup| Ok(startup.cache()))
            .with_objects(map("a", json!({})))
            .with_objects(map("z", data))
            .create(map("new", json!({})))
            .await
    };
    beside(json!({})).await.assert_denied("2 maps");
    beside(json!(1))
        .await
        .assert_failed("shop/z does not fit the cache's type");
}
