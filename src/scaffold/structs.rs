//! Rust structs for an OpenAPI schema, such that every object that it admits decodes.
//!
//! kopium does not ensure that: it gives `tls.config` and `tlsConfig` one type, reads an
//! int-or-string as 32 bits, and fails on a value that a newer CRD adds to an enumeration.

use std::collections::BTreeSet;

use heck::{ToSnakeCase, ToUpperCamelCase};
use serde::Serialize;
use serde_json::Value;

use crate::model::rust::is_identifier;

/// The type of an int-or-string, which the template declares.
const INT_OR_STRING: &str = "IntOrString";

/// One object schema.
#[derive(Serialize)]
pub struct Struct {
    name: String,
    summary: Option<String>,
    fields: Vec<Field>,
}

#[derive(Serialize)]
struct Field {
    name: String,
    /// The name in JSON as a Rust literal, if that differs.
    rename: Option<String>,
    #[serde(rename = "type")]
    rust_type: String,
    optional: bool,
    summary: Option<String>,
}

/// A kind's structs, with the kind's own first.
pub fn for_kind(name: &str, schema: &Value) -> Vec<Struct> {
    let mut root = schema.clone();
    if let Some(properties) = root.get_mut("properties").and_then(Value::as_object_mut) {
        properties.retain(|key, _| !matches!(key.as_str(), "apiVersion" | "kind" | "metadata"));
        // As in kube's own types, `spec` is not an `Option`; an absent one reads as empty.
        root["required"] = vec!["spec"].into();
    }
    let mut declared = Declared {
        structs: Vec::new(),
        names: [INT_OR_STRING, "ObjectMeta"].map(str::to_owned).into(),
    };
    declared.add_struct(name, &root);
    declared.structs
}

struct Declared {
    structs: Vec<Struct>,
    names: BTreeSet<String>,
}

/// `wanted`, numbered if it is taken or is no identifier. It is then taken.
fn claim(taken: &mut BTreeSet<String>, wanted: &str) -> String {
    let numbered = (2..).map(|number| format!("{wanted}{number}"));
    let is_free = |name: &String| is_identifier(name) && !taken.contains(name);
    let name = [wanted.to_owned()]
        .into_iter()
        .chain(numbered)
        .find(is_free)
        .expect("numbers do not run out");
    taken.insert(name.clone());
    name
}

impl Declared {
    fn add_struct(&mut self, wanted: &str, schema: &Value) -> String {
        let name = claim(&mut self.names, wanted);
        let index = self.structs.len();
        self.structs.push(Struct {
            name: name.clone(),
            summary: summary(schema),
            fields: Vec::new(),
        });
        let mut field_names = BTreeSet::from_iter((index == 0).then(|| "metadata".to_owned()));
        for (key, property) in schema["properties"].as_object().into_iter().flatten() {
            let words = deunicode::deunicode(key);
            let inner = self.type_of(&format!("{name}{}", words.to_upper_camel_case()), property);
            let is_required = schema["required"]
                .as_array()
                .is_some_and(|keys| keys.iter().any(|each| each == key));
            let optional = !is_required || property["nullable"] == true || inner == INT_OR_STRING;
            let field_name = match words.to_snake_case() {
                plain if !plain.starts_with(|first: char| first.is_ascii_alphabetic()) => {
                    format!("field_{plain}")
                }
                keyword if !is_identifier(&keyword) => keyword + "_",
                plain => plain,
            };
            let field_name = claim(&mut field_names, &field_name);
            self.structs[index].fields.push(Field {
                rename: (field_name != *key).then(|| format!("{key:?}")),
                name: field_name,
                rust_type: if optional {
                    format!("Option<{inner}>")
                } else {
                    inner
                },
                optional,
                summary: summary(property),
            });
        }
        name
    }

    /// The type for `schema`, declaring a struct called about `name` if it needs one.
    fn type_of(&mut self, name: &str, schema: &Value) -> String {
        let mut item = |schema: &Value| match self.type_of(name, schema) {
            inner if schema["nullable"] == true => format!("Option<{inner}>"),
            inner => inner,
        };
        let has_fields = schema["properties"]
            .as_object()
            .is_some_and(|properties| !properties.is_empty());
        match schema["type"].as_str() {
            _ if schema["x-kubernetes-int-or-string"] == true => INT_OR_STRING.to_owned(),
            Some("string") => "String".to_owned(),
            Some("boolean") => "bool".to_owned(),
            Some("integer") => "i64".to_owned(),
            Some("number") => "f64".to_owned(),
            Some("array") => format!("Vec<{}>", item(&schema["items"])),
            Some("object") if has_fields => self.add_struct(name, schema),
            Some("object") => format!(
                "std::collections::BTreeMap<String, {}>",
                item(&schema["additionalProperties"])
            ),
            _ => "serde_json::Value".to_owned(),
        }
    }
}

/// A description's first sentence, made safe for a doc comment: it is never a marker or code.
fn summary(schema: &Value) -> Option<String> {
    let words: Vec<_> = schema["description"].as_str()?.split_whitespace().collect();
    let last = words.iter().position(|word| word.ends_with('.'));
    let sentence =
        deunicode::deunicode(&words[..last.map_or(words.len(), |last| last + 1)].join(" "));
    let sentence = sentence.replace(|c: char| c.is_control() || matches!(c, '+' | '`'), "");
    let first_word = sentence.split(' ').next()?;
    (first_word.starts_with(|first: char| first.is_ascii_alphabetic()) && !first_word.contains(':'))
        .then_some(sentence)
}
