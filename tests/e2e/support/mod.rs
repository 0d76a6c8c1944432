//! What the end-to-end tests share.

mod cluster;
mod command;
mod node;
mod project;

use std::io::Write;
use std::path::{Path, PathBuf};

pub use cluster::{Cluster, deployment, namespaced_crd, pod};
pub use command::{Ran, command, run};
pub use node::http_get;
pub use project::Project;
use serde_json::Value;

/// Ends the test, saying why, unless these programs are installed. In CI nothing is skipped.
macro_rules! needs {
    ($($program:literal),+) => {
        if let Some(missing) = [$($program),+].into_iter().find(|name| kb_rs::cluster::find_program(name).is_err()) {
            return $crate::support::skip(&format!("{missing} is not installed; see \"Tests\" in CONTRIBUTING.md for how to get it"));
        }
    };
}

/// As `needs!`, for all that a [`Cluster`] needs.
macro_rules! needs_cluster {
    () => {
        needs!("kube-apiserver", "etcd", "kubectl")
    };
}

/// A folder of the outside data beside the repository. Ends the test, saying why, without it.
macro_rules! shared {
    ($folder:literal) => {
        match $crate::support::repository()
            .join("../shared")
            .join($folder)
        {
            path if path.is_dir() => path,
            _ => return $crate::support::skip_without_shared($folder),
        }
    };
}

/// Compares `$text` with `snapshots/<name>.snap`.
macro_rules! snapshot {
    ($name:expr, $text:expr) => {
        insta::with_settings!({
            snapshot_path => $crate::support::repository().join("snapshots"),
            prepend_module_to_snapshot => false,
            omit_expression => true,
            filters => vec![(r"\b[0-9a-f]{64}\b", "[digest]"), (&*kb_rs::VERSION.replace('.', r"\."), "[version]")],
        }, { insta::assert_snapshot!($name, $text) })
    };
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Where all test projects are built, so that their dependencies are compiled once.
pub fn projects_target() -> PathBuf {
    std::env::var_os("KB_RS_TEST_TARGET").map_or_else(
        || Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("projects"),
        PathBuf::from,
    )
}

pub fn skip(reason: &str) {
    assert!(
        std::env::var("CI").as_deref() != Ok("true"),
        "CI may skip nothing, but {reason}"
    );
    say_skipped(reason);
}

/// As [`skip`], but a CI may name the folders of `../shared` that it cannot have.
pub fn skip_without_shared(folder: &str) {
    let reason = format!("there is no ../shared/{folder}");
    let excused = std::env::var("SHARED_MAY_LACK").unwrap_or_default();
    if excused.split(' ').any(|it| it == folder) {
        say_skipped(&reason);
    } else {
        skip(&reason);
    }
}

fn say_skipped(reason: &str) {
    // Not `eprintln!`, whose output a passing test swallows.
    let line = format!(
        "SKIPPED {}: {reason}\n",
        std::thread::current().name().unwrap_or_default()
    );
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

/// Polls until `done`, or fails the test. `what` completes "waiting for".
#[track_caller]
pub fn eventually(what: &str, mut done: impl FnMut() -> bool) {
    kb_rs::cluster::wait_until(what, || Ok(done())).unwrap();
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "expected to find {part:?} in:\n{text}");
}

/// The documents of a YAML text.
#[track_caller]
pub fn documents(text: &str) -> Vec<Value> {
    kb_rs::yaml::parse_all(text).unwrap()
}

/// The items of a JSON list; none if it is absent.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The one object of `kind` whose name ends in `suffix`.
#[track_caller]
pub fn find<'a>(objects: &'a [Value], kind: &str, suffix: &str) -> &'a Value {
    let is_it = |object: &&Value| {
        object["kind"] == kind
            && object["metadata"]["name"]
                .as_str()
                .unwrap()
                .ends_with(suffix)
    };
    match objects.iter().filter(is_it).collect::<Vec<_>>()[..] {
        [object] => object,
        ref found => panic!(
            "expected one {kind} named *{suffix}, but found {}",
            found.len()
        ),
    }
}

/// Property tests run the same cases every time, and leave no files behind.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// A few lines of YAML whose aliases expand to billions of nodes.
pub fn alias_bomb() -> String {
    let level = |level| {
        let below = format!("*l{}, ", level - 1).repeat(9);
        format!("l{level}: &l{level} [{below}]\n")
    };
    format!("l0: &l0 [x]\n{}", String::from_iter((1..12).map(level)))
}
