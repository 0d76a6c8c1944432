//! Finds the enums that kube-derive can make no schema for. Its own message names only the kind.

use std::collections::BTreeMap;

use proc_macro2::TokenTree;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Field, Fields, ItemEnum, Meta, PathSegment};

use super::SourceFile;

/// Each field in `sources` that holds such an enum, with its line and what to write instead.
pub fn fields_without_schema(sources: &[SourceFile]) -> Vec<String> {
    let mut found = Found::default();
    for source in sources {
        if let Ok(file) = syn::parse_file(source.text()) {
            found.file = source.path();
            found.visit_file(&file);
        }
    }
    let described = found.uses.iter().filter_map(|(file, field, name)| {
        // Each version of a kind has its own types, often with the same names.
        let by_file = found.enums.get(name)?;
        let fault = (*by_file.get(file).or(by_file.values().next())?)?;
        Some(format!("{file}:{field} holds `{name}`, {fault}"))
    });
    described.collect()
}

#[derive(Default)]
struct Found<'a> {
    file: &'a str,
    /// The line and name of the field that is being visited.
    field: Option<String>,
    /// What is wrong with each enum, by its name and then its file.
    enums: BTreeMap<String, BTreeMap<&'a str, Option<&'static str>>>,
    /// A file, a field in it, and a name in that field's type.
    uses: Vec<(&'a str, String, String)>,
}

/// Whether an attribute `#[name(…)]` has one of `words`.
fn says(attributes: &[Attribute], name: &str, words: &[&str]) -> bool {
    let is_word =
        |token| matches!(token, TokenTree::Ident(it) if words.contains(&&*it.to_string()));
    attributes.iter().any(|attribute| {
        matches!(&attribute.meta, Meta::List(list)
            if list.path.is_ident(name) && list.tokens.clone().into_iter().any(is_word))
    })
}

fn fault(item: &ItemEnum) -> Option<&'static str> {
    let variants = item.variants.iter();
    let bare = variants
        .filter(|it| matches!(it.fields, Fields::Unit))
        .count();
    if !says(&item.attrs, "derive", &["JsonSchema"]) || item.variants.len() < 2 {
        None
    } else if says(&item.attrs, "serde", &["tag"]) {
        Some(
            "an enum with `#[serde(tag = …)]`; to keep its JSON, use a struct with a field for the \
             tag and an `Option` for each other field, or else remove `tag`",
        )
    } else if (1..item.variants.len()).contains(&bare) && !says(&item.attrs, "serde", &["untagged"])
    {
        Some("an enum where only some variants have data; give each one data, such as `None {}`")
    } else {
        None
    }
}

impl Visit<'_> for Found<'_> {
    fn visit_item_enum(&mut self, item: &ItemEnum) {
        let by_file = self.enums.entry(item.ident.to_string()).or_default();
        by_file.insert(self.file, fault(item));
        visit::visit_item_enum(self, item);
    }

    fn visit_field(&mut self, field: &Field) {
        let own_schema = ["with", "schema_with", "skip"];
        if says(&field.attrs, "schemars", &own_schema) || says(&field.attrs, "serde", &["skip"]) {
            return;
        }
        let name =
            (field.ident.as_ref()).map_or("a field".into(), |it| format!("the field `{it}`"));
        self.field = Some(format!("{}: {name}", field.ty.span().start().line));
        self.visit_type(&field.ty);
        self.field = None;
    }

    fn visit_path_segment(&mut self, segment: &PathSegment) {
        if let Some(field) = self.field.clone() {
            (self.uses).push((self.file, field, segment.ident.to_string()));
        }
        visit::visit_path_segment(self, segment);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_fields_whose_enum_has_no_schema_are_named() {
        let v1 = r#"struct Spec {
            sources: Option<Vec<Source>>,
            #[schemars(with = "serde_json::Value")] open: Source,
            limit: super::v1::Limit,
            color: Color,
        }
        #[derive(JsonSchema)] #[serde(tag = "type")] enum Source { A { a: u8 }, B { b: u8 } }
        #[derive(schemars::JsonSchema)] enum Limit { None, Some(u8) }
        #[derive(JsonSchema)] enum Color { Red, Green }"#;
        let v2 =
            "struct Spec { source: Source } #[derive(JsonSchema)] enum Source { A(u8), B(u8) }";
        let sources = [("v1.rs", v1), ("v2.rs", v2)];
        let found = fields_without_schema(&sources.map(|(path, it)| SourceFile::new(path, it)));
        assert_eq!(
            Vec::from_iter(found.iter().map(|it| it.split(';').next().unwrap())),
            [
                "v1.rs:2: the field `sources` holds `Source`, an enum with `#[serde(tag = …)]`",
                "v1.rs:4: the field `limit` holds `Limit`, an enum where only some variants have data",
            ]
        );
    }
}
