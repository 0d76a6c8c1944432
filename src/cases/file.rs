//! Finding and reading the files that hold cases.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::expect::{Expectation, Texts};
use super::sources;
use crate::input::{self, Depth, Object, Place};
use crate::model::names::Label;
use crate::model::rule::Operation;
use crate::plan::MAX_FILE_SIZE;
use crate::project::policy::PolicyFile;
use crate::simulate::{Shape, User};

const POLICY_KEYS: [&str; 3] = ["settings", "webhooks", "exceptions"];

/// Some objects, the request that is made with each, and what should come of it.
pub struct Case {
    /// What it shows; empty if it does not say.
    pub name: String,
    /// The file that it is in.
    pub path: PathBuf,
    /// None until it is written or recorded.
    pub expect: Option<Expectation>,
    pub(super) document: Object,
    pub(super) objects: Vec<Object>,
    pub(super) old: Vec<Object>,
    pub(super) others: Vec<Object>,
    pub(super) is_whole_cluster: bool,
    pub(super) shape: Shape,
    pub(super) policy: Option<PolicyFile>,
    pub(super) only: Option<Texts>,
}

/// A case as it is written. Objects are read from the document, which knows their lines.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Written {
    name: String,
    #[serde(rename = "object")]
    _object: IgnoredAny,
    #[serde(rename = "old")]
    _old: IgnoredAny,
    #[serde(rename = "with")]
    _with: IgnoredAny,
    whole_cluster: bool,
    operation: Option<Verb>,
    namespace: Option<String>,
    user: Option<String>,
    groups: Texts,
    policy: Value,
    only: Option<Texts>,
    expect: Value,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Verb {
    #[serde(alias = "CREATE")]
    Create,
    #[serde(alias = "UPDATE")]
    Update,
    #[serde(alias = "DELETE")]
    Delete,
}

/// The cases in `paths` and their subfolders. Manifests and policies beside them are passed over.
pub fn read(paths: &[PathBuf]) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for path in paths {
        let files = if path.is_dir() {
            input::manifests_in(path, Depth::Tree)?
        } else {
            vec![path.clone()]
        };
        let earlier = cases.len();
        for file in files {
            for document in input::read_unchecked(&file, MAX_FILE_SIZE)? {
                if !is_data(&document.json()) {
                    cases.push(Case::new(document, &file)?);
                }
            }
        }
        ensure!(
            cases.len() > earlier,
            "{} holds no case; `kb-rs help cases` shows how to write one",
            path.display()
        );
    }
    Ok(cases)
}

fn is_data(document: &Value) -> bool {
    document.as_object().is_some_and(|fields| {
        let has = |key| fields.contains_key(key);
        let is_policy = fields.keys().all(|key| POLICY_KEYS.contains(&&**key));
        is_policy || (has("kind") && !has("expect") && !has("object"))
    })
}

/// Decodes the mapping at `field`, all of whose keys are optional. An error has its key's line.
fn decode<T: DeserializeOwned>(document: &Object, field: &str) -> Result<T> {
    let value = document.get(field).unwrap_or_default();
    let Some(fields) = value.as_object() else {
        bail!(
            "{}: this is not a mapping; `kb-rs help cases` shows how to write a case",
            document.place(field)
        );
    };
    T::deserialize(&value).map_err(|error| {
        let mut alone = fields.iter();
        let faulty = alone.find(|(key, value)| T::deserialize(&json!({*key: value})).is_err());
        let key = faulty.map_or("", |(key, _)| key);
        let message = error.to_string().replace(", expected ", "; write ");
        anyhow!("{}: {message}", document.place(&format!("{field}[{key}]")))
    })
}

impl Case {
    fn new(document: Object, path: &Path) -> Result<Self> {
        let written: Written = decode(&document, "")?;
        let at = |field| document.place(field).to_string();
        let folder = path.parent().unwrap_or(path);
        let [objects, old, others] =
            ["object", "old", "with"].map(|field| sources::objects(&document, field, folder));
        let (objects, old, others) = (objects?, old?, others?);
        ensure!(
            !objects.is_empty(),
            "{}: this case has no object; give `object` a manifest, a path or a glob",
            at("object")
        );
        ensure!(
            old.is_empty() || written.operation.is_none_or(|verb| verb == Verb::Update),
            "{}: only an update has an old object; leave out `old` or `operation`",
            at("old")
        );
        let shapes_request = !old.is_empty()
            || written.operation.is_some()
            || written.user.is_some()
            || !written.groups.0.is_empty();
        ensure!(
            !shapes_request || !objects.iter().any(Object::is_review),
            "{}: an AdmissionReview has its own user, operation and old object; set them there",
            at("object")
        );
        if let Some(namespace) = &written.namespace {
            namespace
                .parse::<Label>()
                .with_context(|| at("namespace"))?;
        }
        let policy = match &written.policy {
            Value::Null => None,
            Value::String(file) => {
                Some(PolicyFile::read(&folder.join(file)).with_context(|| at("policy"))?)
            }
            inline => Some(PolicyFile {
                name: format!("{}: policy", at("policy")),
                text: inline.to_string(),
            }),
        };
        let mut expect = None;
        if !written.expect.is_null() {
            let expectation = expect.insert(decode::<Expectation>(&document, "expect")?);
            expectation.check().with_context(|| at("expect"))?;
        }
        let user = written.user.unwrap_or_else(|| "kb-rs-try".into());
        Ok(Self {
            shape: Shape {
                operation: written.operation.map(|verb| match verb {
                    Verb::Create => Operation::Create,
                    Verb::Update => Operation::Update,
                    Verb::Delete => Operation::Delete,
                }),
                namespace: written.namespace,
                user: User::new(user, written.groups.0),
            },
            name: written.name,
            path: path.to_owned(),
            is_whole_cluster: written.whole_cluster,
            only: written.only,
            expect,
            document,
            objects,
            old,
            others,
            policy,
        })
    }

    /// The line of `field`, such as `expect.denied`, or of as much of it as the case has.
    pub fn place(&self, field: &str) -> Place {
        self.document.place(field)
    }

    /// How many objects it tries.
    pub fn size(&self) -> usize {
        self.objects.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const POD: &str = "{apiVersion: v1, kind: Pod, metadata: {name: web}}";

    fn read_files(files: &[(&str, &str)]) -> Result<Vec<Case>> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text.replace("POD", POD)).unwrap();
        }
        read(&[folder.path().to_owned()])
    }

    #[test]
    fn objects_come_inline_and_by_path_and_glob() {
        let case = "\u{feff}---\r\n---\r\nobject: [POD, a/1.yaml, a/*.yaml, '**/?.y*ml', a]\r\n";
        let cases = read_files(&[
            ("case.YAML", case),
            ("a/1.yaml", "POD"),
            ("a/b/2.yml", "POD"),
            ("policy.yaml", "settings: {}"),
        ]);
        let sizes = Vec::from_iter(cases.unwrap().iter().map(Case::size));
        assert_eq!(sizes, [1 + 1 + 1 + 2 + 2]);
    }

    #[test]
    fn a_mistake_has_its_line_and_reason() {
        for (text, reason) in [
            (
                "object: POD\nexpects: {}",
                ":2: unknown field `expects`; write",
            ),
            (
                "object: POD\nexpect:\n  allowed: true\n  warns: x",
                ":4: unknown field `warns`",
            ),
            ("object: POD\nexpect: allowed", ":2: this is not a mapping"),
            (
                "object: POD\nexpect: {allowed: false}",
                ":2: `allowed: false` gives no reason",
            ),
            (
                "object: POD\nexpect: {denied: {}}",
                ":2: `denied` names no webhook",
            ),
            (
                "object: POD\nexpect: {notCalled: a}",
                ":2: this needs one verdict",
            ),
            (
                "object: POD\nexpect: {invalid: a, changed: true}",
                ":2: a refused object",
            ),
            ("name: a\nobject: none/../*.json", ":2: cannot list"),
            (
                "name: a\nobject: '*.json'",
                ":2: no manifest matches *.json",
            ),
            ("name: a\nobject: '[a'", ":2: [a is not a glob"),
            ("name: a\nobject: []", ":2: this case has no object"),
            ("name: a\nobject: {kind: Pod}", ":2: apiVersion is not set"),
            ("kind: Case\nobject: POD", ":1: unknown field `kind`"),
            (
                "object: POD\nold: POD\noperation: delete",
                ":2: only an update",
            ),
            ("POD", "holds no case"),
        ] {
            let error = format!("{:#}", read_files(&[("a.yaml", text)]).err().expect(text));
            assert!(error.contains(reason), "{text}: {error}");
        }
    }

    #[test]
    fn the_schema_has_exactly_the_keys_that_are_read() {
        fn assert_keys<T: DeserializeOwned>(schema: &Value) {
            let refusal = T::deserialize(&json!({"?": 1})).err().unwrap().to_string();
            let read = refusal.split('`').skip(3).step_by(2);
            let described = schema["properties"].as_object().unwrap().keys();
            assert_eq!(Vec::from_iter(described), Vec::from_iter(read));
        }
        let schema: Value = serde_json::from_str(crate::cases::SCHEMA).unwrap();
        assert_keys::<Written>(&schema);
        assert_keys::<Expectation>(&schema["properties"]["expect"]);
    }
}
