//! What the tests share.

pub mod certificates;
pub mod handlers;
pub mod http;
pub mod process;

use std::io::Write;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

/// A folder of the reference data that lies beside the repository. Without it, says that the test
/// is skipped, which CI does not allow.
pub fn shared(folder: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../shared")
        .join(folder);
    if path.is_dir() {
        return Some(path);
    }
    assert!(
        std::env::var("CI").as_deref() != Ok("true"),
        "{} is missing",
        path.display()
    );
    // Not `eprintln!`, whose output a passing test swallows.
    let line = format!(
        "SKIPPED {}: there is no ../shared/{folder}\n",
        std::thread::current().name().unwrap_or_default()
    );
    std::io::stderr().write_all(line.as_bytes()).unwrap();
    None
}

/// A review as a real API server sent it.
pub fn recorded_review(name: &str) -> String {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let paths = ["tests/fixtures/reviews", "benches/reviews"]
        .map(|folder| repository.join(folder).join(format!("{name}.json")));
    std::fs::read_to_string(paths.iter().find(|path| path.exists()).expect(name)).unwrap()
}

/// The review of creating `object`, which must be in the core group.
pub fn creation(object: Value) -> Value {
    json!({
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "request": {
            "uid": "the-uid",
            "kind": {"group": "", "version": "v1", "kind": object["kind"]},
            "resource": {"group": "", "version": "v1", "resource": "things"},
            "operation": "CREATE",
            "object": object,
        },
    })
}

pub fn pod(spec: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop"}, "spec": spec})
}

pub fn widget(spec: Value) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Widget", "spec": spec})
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .unwrap()
        .block_on(future)
}

/// The same cases on every run. `PROPTEST_CASES` asks for more of them.
pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(6902),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// JSON with few distinct keys and values, so that two documents have much in common.
pub fn any_json() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-2..3_i64).prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        (-8..8).prop_map(|eighths| Value::from(f64::from(eighths) / 8.0)),
        "[ab]?".prop_map(Value::from),
        r#"[a"\\/\n\t\x01{}\[\]é😀]{0,20}"#.prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 40, 6, |inner| {
        let key = prop_oneof!["name|key|a|b", r#"[~/"\\é01-]{0,3}"#];
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
            prop::collection::vec((key, inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}
