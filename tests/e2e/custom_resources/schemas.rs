//! The shapes that Rust types take, as CRDs on a real API server.

use serde_json::{Value, json};

use crate::support::{Cluster, Project, assert_contains};

const TYPES: &str = "src/api/shop_example_com_v1_widget.rs";
const DERIVE: &str = "#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]";

/// Random types, each with a value of it.
struct Shapes {
    random: fastrand::Rng,
    declarations: Vec<String>,
}

impl Shapes {
    /// Declares `text`, with a new name for `@`.
    fn declare(&mut self, text: &str) -> String {
        let name = format!("T{}", self.declarations.len());
        (self.declarations).push(format!("{DERIVE}\n{}\n", text.replace('@', &name)));
        name
    }

    fn leaf(&mut self) -> (String, Value) {
        let (name, value) = match self.random.u8(..7) {
            0 => ("String", json!("on")),
            1 => ("i64", json!(-7)),
            2 => ("bool", json!(true)),
            3 => (
                "k8s_openapi::apimachinery::pkg::util::intstr::IntOrString",
                json!("5%"),
            ),
            4 => return (self.declare("pub enum @ {\n/// Said.\nA, B }"), json!("B")),
            _ => (
                "serde_json::Value",
                json!({"deep": {"er": [1, "two", null]}}),
            ),
        };
        (name.to_owned(), value)
    }

    fn any(&mut self, depth: u8) -> (String, Value) {
        if depth == 0 {
            return self.leaf();
        }
        let (inner, value) = self.any(depth - 1);
        let wrapper = self.random.u8(..7);
        let mut declared = |text: &str| self.declare(&text.replace('%', &inner));
        match wrapper {
            0 => (format!("Option<{inner}>"), value),
            1 => (format!("Vec<{inner}>"), json!([value])),
            2 => (
                format!("std::collections::BTreeMap<String, {inner}>"),
                json!({"k": value}),
            ),
            3 => (
                declared("pub struct @ { a: %, b: Option<u8> }"),
                json!({"a": value}),
            ),
            4 => (declared("pub struct @(Box<%>);"), value),
            5 => (
                declared("pub enum @ { A(%), B { n: i32 } }"),
                json!({"A": value}),
            ),
            _ => (
                declared("#[serde(untagged)] pub enum @ { A { a: % }, B { b: i32 } }"),
                json!({"a": value}),
            ),
        }
    }
}

#[test]
fn a_crd_installs_and_keeps_its_values_or_generate_names_the_field() {
    needs!("kube-apiserver", "etcd", "kubectl");
    let project = Project::init("shapes", "");
    project.share_builds();
    project.ok("kb-rs create api --group shop --kind Widget --make=false");
    let scaffolded = project.read(TYPES).replacen("Debug, Default,", "Debug,", 1);
    let write = |fields: &str, declarations: &[String]| {
        let types = scaffolded.replace(
            "pub foo: Option<String>,",
            &format!("pub foo: Option<String>,\n{fields}"),
        );
        project.write(TYPES, types + &declarations.concat());
    };
    let refusal = |reason: &str| project.run("kb-rs generate").fails(reason);
    let declared = |text: &str| format!("{DERIVE}\n{text}\n");

    write(
        "pub source: Source,",
        &[declared(
            r#"#[serde(tag = "type")] pub enum Source { Git { url: String }, Oci { tag: String } }"#,
        )],
    );
    let said = refusal("the field `source` holds `Source`, an enum with `#[serde(tag");
    assert_contains(&said, &format!("\n  {TYPES}:"));
    assert_contains(&said, "Widget");
    assert!(!said.contains("panicked"), "{said}");

    write(
        "pub tree: Tree, pub pair: (String, i32), pub by_port: std::collections::BTreeMap<u16, String>, \
         pub either: Vec<Either>, pub open: Open,",
        &[
            declared("pub struct Tree { children: Vec<Tree> }"),
            declared("#[serde(untagged)] pub enum Either { Flag(bool), Text(String) }"),
            declared(
                "pub struct Open { a: i32, #[serde(flatten)] rest: std::collections::BTreeMap<String, String> }",
            ),
        ],
    );
    let said = refusal("no API server would accept");
    for fault in [
        "children[] has a type that contains itself",
        "v1: .spec.pair is a tuple",
        ".spec.byPort is a map whose keys are not strings",
        ".spec.either[] has no single JSON type",
        ".spec.open flattens a map",
    ] {
        assert_contains(&said, fault);
    }

    let mut shapes = Shapes {
        random: fastrand::Rng::with_seed(19),
        declarations: vec![declared("pub struct Tree { children: Vec<Tree> }")],
    };
    let mut fields = r#"#[schemars(with = "serde_json::Value")] pub tree: Tree,"#.to_owned();
    let mut spec = json!({"tree": {"children": [{"children": []}]}});
    for index in 0..80 {
        let (name, value) = shapes.any(index % 4);
        fields += &format!("pub f{index}: {name},\n");
        spec[format!("f{index}")] = value;
    }
    write(&fields, &shapes.declarations);
    project.ok("kb-rs generate");
    let cluster = Cluster::start();
    let apply = "kubectl apply --server-side -f config/crd/bases";
    cluster.run_in(&project, apply).ok();
    cluster.wait_for_crds();
    let widget = json!({"apiVersion": "shop.example.com/v1", "kind": "Widget", "metadata": {"name": "w"}, "spec": spec});
    cluster.feed("create", &widget).ok();
    assert_eq!(cluster.get("widget w")["spec"], spec);
}
