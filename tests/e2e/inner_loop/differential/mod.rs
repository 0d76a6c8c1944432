//! Webhooks receive the same objects from `try` as from a real API server with its default plugins.
//!
//! Set `SEED` to a number to try other variations, and `API_FIXTURES` to a folder with the JSON
//! files of `testdata/HEAD` in k8s.io/api to try a newer release's fields.

mod calls;
mod fixtures;
mod real;
mod releases;
mod variations;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use kb_rs::cluster::Reply;
use serde_json::{Value, json};

use super::Manifest;
use super::running::Dev;
use crate::support::{Project, command, documents, eventually, pod, repository, run};
use calls::case_of;
use real::{Real, kind_of};
use variations::{size, vary};

/// The kinds that the default plugins fill in from other objects.
const FURNISHED_KINDS: [&str; 3] = ["Pod", "PersistentVolumeClaim", "Ingress"];
/// The API server's own controllers edit these once they are stored, or they cannot be read back.
const NEVER_UPDATED: [&str; 6] = [
    "APIService",
    "Binding",
    "CustomResourceDefinition",
    "FlowSchema",
    "PriorityLevelConfiguration",
    "ServiceCIDR",
];

/// The objects in a file, or in each file of a folder.
fn objects_in(path: &Path) -> Vec<Value> {
    if path.is_dir() {
        let files = fs::read_dir(path).unwrap().map(|it| it.unwrap().path());
        let files: BTreeSet<_> = files.collect();
        return files.iter().flat_map(|file| objects_in(file)).collect();
    }
    let text = fs::read_to_string(path).unwrap();
    let found = serde_json::from_str(&text).map_or_else(|_| documents(&text), |it| vec![it]);
    let unpack = |document: Value| match document.get("items").unwrap_or(&document) {
        Value::Array(objects) => objects.clone(),
        _ => vec![document],
    };
    found.into_iter().flat_map(unpack).collect()
}

fn answer(reply: &Reply) -> String {
    format!("{} {}", reply.status, reply.body["message"])
}

/// Sends the same cases to both sides, and gathers the differences.
struct Trial {
    project: Project,
    real: Real,
    /// Where the webhooks write under `dev`, and under `try`.
    records: [PathBuf; 2],
    /// What the cluster has been given.
    supplied: Vec<Value>,
    namespace: &'static str,
    cases: usize,
    /// How many cases of each kind reached a mutator, and how many a validator.
    reached: BTreeMap<(String, String), [usize; 2]>,
    /// Each difference, with the smallest manifest that shows it.
    differences: BTreeMap<String, Value>,
}

impl Trial {
    /// `object` under a name of its own. `steering` is for the recorder's webhooks.
    fn case(&mut self, object: &Value, steering: &str) -> Value {
        self.cases += 1;
        let number = self.cases.to_string();
        let mut case: Value = object.to_string().replace("NNN", &number).parse().unwrap();
        let (has_name, metadata) = (&object["metadata"]["name"], &mut case["metadata"]);
        if metadata["generateName"].is_null() && metadata["name"] == *has_name {
            metadata["name"] = format!("case-{number}").into();
        }
        metadata["annotations"]["case"] = format!("{number} {steering}").into();
        if self.real.kinds[&kind_of(object)]["namespaced"] == true {
            metadata["namespace"] = self.namespace.into();
        }
        case
    }

    fn supply(&mut self, objects: Vec<Value>) {
        for object in &objects {
            // `dev` may be making the same ServiceAccount.
            self.real
                .api
                .put(object)
                .or_else(|_| self.real.api.put(object))
                .unwrap();
        }
        self.supplied.extend(objects);
    }

    /// Creates each of `objects` as it is, and `variations` times changed.
    fn create(&mut self, objects: &[Value], variations: usize, random: &mut Rng) {
        let mut cases = Vec::new();
        for object in objects {
            cases.push(self.case(object, ""));
            for round in 0..variations {
                let varied = vary(object, 1 + round * size(object) / 12, random);
                cases.push(self.case(&varied, ["inject", ""][round % 2]));
            }
        }
        self.compare(&cases, &[], |real| {
            cases.iter().map(|it| answer(&real.create(it))).collect()
        });
    }

    /// Stores each of `objects`. Then applies its manifest again, or saves an edit of what is stored.
    fn update(&mut self, objects: &[Value], random: &mut Rng) {
        let (mut twice, mut stored, mut edited) = (Vec::new(), Vec::new(), Vec::new());
        let can_be_updated = |object: &&Value| {
            object["metadata"]["generateName"].is_null()
                && !NEVER_UPDATED.contains(&&*kind_of(object).1)
        };
        for object in objects.iter().filter(can_be_updated) {
            let case = self.case(object, "keep");
            if self.real.dry_run(&case).status >= 300 {
                continue;
            }
            let mut second = case.clone();
            second["metadata"]["labels"]["edited"] = "yes".into();
            second["metadata"]["annotations"]["edited"] = "yes".into();
            // `kubectl apply` drops nulls itself, which other clients and `try` do not.
            if !case.to_string().contains(":null") {
                twice.extend([case, second]);
            }

            for round in 0..3 {
                let case = self.case(object, "keep");
                let old = self.real.create(&case).into_body().unwrap();
                let mut new = if round == 0 {
                    old.clone()
                } else {
                    vary(&old, 2, random)
                };
                let steering = ["", "", "inject"][round];
                new["metadata"]["annotations"]["case"] =
                    format!("{} {steering}", self.cases).into();
                stored.push(old);
                edited.push(new);
            }
        }
        self.compare(&twice, &[], |real| vec![real.apply(&twice); twice.len()]);
        self.compare(&edited, &stored, |real| {
            edited.iter().map(|it| answer(&real.replace(it))).collect()
        });
    }

    /// `send` gives `cases` to the API server, and returns what it said to each.
    fn compare(&mut self, cases: &[Value], old: &[Value], send: impl Fn(&Real) -> Vec<String>) {
        calls::take(&self.records[0]);
        let [with, old, input] = [&self.supplied, old, cases].map(Manifest::of);
        let line = format!(
            "kb-rs try -q --whole-cluster --as admin --as-group system:masters \
             --with {with} --old {old} -f {input}"
        );
        let ran = run(
            command(&self.project.root, &line).env("RECORD", &self.records[1]),
            "",
        );
        let answers = send(&self.real);
        let [real, tried] = self.records.each_ref().map(|record| calls::take(record));
        assert!(!tried.is_empty(), "{}{}", ran.stdout, ran.stderr);

        // Of two manifests for one case, the later one counts.
        let by_case = cases.iter().zip(answers).map(|it| (case_of(it.0), it));
        for (name, (case, answer)) in by_case.collect::<BTreeMap<_, _>>() {
            let [real, mut tried] =
                [&real, &tried].map(|it| it.get(&name).map_or(&[][..], |it| it));
            let is_validated =
                |calls: &[Value]| calls.last().is_some_and(|it| it["phase"] == "validator");
            // `try` does not know Kubernetes' own validation, which comes after the mutators.
            if !real.is_empty() && !is_validated(real) && is_validated(tried) {
                tried = &tried[..tried.len() - 1];
            }
            let reached = self.reached.entry(kind_of(case)).or_default();
            reached[0] += usize::from(!real.is_empty());
            reached[1] += usize::from(is_validated(real));

            let mut found = Vec::new();
            // A cluster checks a custom resource's types after the mutators, and `try` before them.
            let is_mistyped = tried.is_empty() && answer.contains("in body must be of type");
            if real.len() != tried.len() && !is_mistyped {
                let (real, tried) = (real.len(), tried.len());
                found.push(format!(
                    "the cluster made {real} calls, and try {tried}: {answer:.200}"
                ));
            }
            for (real, tried) in real.iter().zip(tried) {
                let [operation, phase] =
                    ["operation", "phase"].map(|it| real[it].as_str().unwrap());
                if found.is_empty() {
                    calls::compare(
                        &format!("{operation} {phase} "),
                        Some(real),
                        Some(tried),
                        &mut found,
                    );
                    found.retain(|it| !releases::changed_after(self.real.minor, case, it));
                }
            }
            for difference in found {
                let smallest = self
                    .differences
                    .entry(format!("{} {difference}", kind_of(case).1));
                let smallest = smallest.or_insert_with(|| case.clone());
                if size(case) < size(smallest) {
                    *smallest = case.clone();
                }
            }
        }
    }

    /// The plugins read from caches, so this waits until each has seen what was supplied.
    fn wait_for_furniture(&self, minimal: &[Value]) {
        let of_kind = |kind| {
            minimal
                .iter()
                .find(|it| it["kind"] == kind)
                .unwrap()
                .clone()
        };
        let mut quiet = pod("probe", "app");
        quiet["spec"]["serviceAccountName"] = "quiet".into();
        quiet["spec"]["runtimeClassName"] = "sandbox".into();
        for (mut probe, pointer) in [
            (of_kind("Pod"), "/spec/imagePullSecrets"),
            (quiet.clone(), "/spec/priorityClassName"),
            (quiet, "/spec/containers/0/resources/limits"),
            (of_kind("PersistentVolumeClaim"), "/spec/storageClassName"),
            (of_kind("Ingress"), "/spec/ingressClassName"),
        ] {
            probe["metadata"] = json!({"name": "probe", "namespace": self.namespace});
            eventually(pointer, || {
                self.real.dry_run(&probe).body.pointer(pointer).is_some()
            });
        }
    }
}

#[test]
fn webhooks_receive_what_an_api_server_sends() {
    needs_cluster!();
    let here = repository().join("tests/e2e/inner_loop/differential");
    let manifests = objects_in(&shared!("manifests"));
    let all_fixtures = objects_in(&match std::env::var_os("API_FIXTURES") {
        Some(folder) => folder.into(),
        None => shared!("api-fixtures"),
    });
    let crds = [shared!("crds"), here.join("route-crd.yaml")]
        .map(|it| objects_in(&it))
        .concat();
    let mut minimal = objects_in(&here.join("minimal.yaml"));

    let project = Project::from_recipe(&here.join("recorder"));
    let folder = tempfile::tempdir().unwrap();
    let records = ["real", "tried"].map(|name| folder.path().join(name));
    for record in &records {
        fs::write(record, "").unwrap();
    }
    let record = shlex::try_quote(records[0].to_str().unwrap()).unwrap();
    let mut dev = Dev::start(&project.root, &format!("env RECORD={record} kb-rs dev"));
    let api = dev.api();
    for crd in &crds {
        api.put(crd).unwrap();
    }
    eventually("the CRDs", || {
        let kinds = Real::discover(&mut dev).kinds;
        let mut custom = minimal
            .iter()
            .map(kind_of)
            .filter(|it| !it.0.contains(".k8s.io/"));
        custom.all(|it| kinds.contains_key(&it))
    });
    let mut trial = Trial {
        project,
        real: Real::discover(&mut dev),
        records,
        supplied: crds,
        namespace: "default",
        cases: 0,
        reached: BTreeMap::new(),
        differences: BTreeMap::new(),
    };
    minimal.retain(|it| trial.real.kinds.contains_key(&kind_of(it)));
    for sample in kb_rs::scaffold::samples::TABLE.iter() {
        let kind = kind_of(sample);
        if trial.real.kinds.contains_key(&kind) && minimal.iter().all(|it| kind_of(it) != kind) {
            minimal.push(sample.clone());
        }
    }

    let (mut whole, mut mended) = (Vec::new(), Vec::new());
    for fixture in all_fixtures {
        let valid = minimal.iter().find(|it| kind_of(it) == kind_of(&fixture));
        if let Some(valid) = valid {
            let fixture = fixtures::decodable(&trial.real, fixture);
            let mut named = trial.case(valid, "keep");
            named["metadata"]["annotations"].take();
            mended.extend(
                fixtures::mended(&trial.real, fixture.clone(), &named).map(|mut it| {
                    it["metadata"] = valid["metadata"].clone();
                    it
                }),
            );
            whole.push(fixture);
        }
    }
    println!(
        "{} fixtures, of which {} could be made valid",
        whole.len(),
        mended.len()
    );

    let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
    let random = &mut Rng::with_seed(seed);
    let sources = [(&manifests, 1), (&minimal, 4), (&whole, 3), (&mended, 3)];
    for (objects, variations) in sources {
        trial.create(objects, variations, random);
    }

    trial.namespace = "furnished";
    trial.supply(objects_in(&here.join("furniture.yaml")));
    trial.wait_for_furniture(&minimal);
    for (objects, variations) in sources {
        let mut objects = objects.clone();
        objects.retain(|it| FURNISHED_KINDS.contains(&&*kind_of(it).1));
        trial.create(&objects, variations, random);
    }
    // Last, since it stores objects. A stored LimitRange would reach the plugins at no set time.
    let (limit_ranges, others): (Vec<_>, _) = minimal
        .into_iter()
        .partition(|it| it["kind"] == "LimitRange");
    trial.update(&others, random);
    trial.update(&limit_ranges, random);

    releases::only_older_ones_send_reviews(&trial);

    let totals = trial
        .reached
        .values()
        .fold([0, 0], |sum, it| [sum[0] + it[0], sum[1] + it[1]]);
    println!(
        "of {} cases, mutators and validators saw {totals:?}",
        trial.cases
    );
    let report = (trial.differences.iter())
        .map(|(what, case)| format!("{what}\n    {:.1200}\n", case.to_string()));
    assert!(
        trial.differences.is_empty(),
        "{}",
        report.collect::<String>()
    );
    for kind in trial.real.kinds.keys() {
        let validated = trial.reached.get(kind).map_or(0, |it| it[1]);
        assert!(
            validated > 0,
            "no {kind:?} reached a validator; add one to src/scaffold/samples.yaml"
        );
    }
    assert!(
        totals[1] > 1000 && mended.len() > 30,
        "too few cases were valid"
    );
    dev.terminate();
}
