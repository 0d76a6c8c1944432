//! The files of `kb-runtime/`, a project's copy of the runtime.

use include_dir::{Dir, include_dir};
use regex::Regex;
use toml_edit::{DocumentMut, Item, Table, value};

use super::templates;
use crate::plan::Files;
use crate::text::normalize;

static SOURCE: Dir = include_dir!("$CARGO_MANIFEST_DIR/$RUNTIME_SOURCE");
const MANIFEST: &str = include_str!(concat!("../../", env!("RUNTIME_MANIFEST")));

/// A cargo feature of the runtime that a project has only while its code uses it.
#[derive(Debug, PartialEq)]
pub struct Feature {
    /// Also names each module of the runtime, at any depth, that only this feature compiles.
    pub name: &'static str,
    /// Matches Rust code that needs the feature. Generated routes count as code.
    sign: &'static str,
}

/// Every such feature.
pub const FEATURES: &[Feature] = &[
    Feature {
        name: "cache",
        sign: r"\bkb_runtime::(\{[^;]*)?\bCache\b|\bstartup\s*\.cache\b",
    },
    Feature {
        name: "chain",
        sign: r"\.mutating_bundle\(",
    },
    Feature {
        name: "conversion",
        sign: r"\.converting\(|\bkb_runtime::(\{[^;]*)?\bconversion\b|\bConversionTest\b|\bassert_round_trips\b",
    },
];

impl Feature {
    /// Whether the runtime's file at `path` serves only this feature.
    pub fn owns(&self, path: &str) -> bool {
        (path.trim_end_matches(".rs").split('/')).any(|module| module == self.name)
    }

    /// Whether any of these Rust `sources` needs this feature.
    pub fn is_used_by(&self, sources: &[String]) -> bool {
        let sign = Regex::new(self.sign).expect("a valid pattern");
        sources.iter().any(|source| {
            let code = (source.lines()).filter(|line| !line.trim_start().starts_with("//"));
            sign.is_match(&code.collect::<Vec<_>>().join("\n"))
        })
    }
}

/// The copy for a project that uses `features`.
pub fn files(features: &[&Feature]) -> Files {
    let is_wanted =
        |path: &str| (FEATURES.iter()).all(|it| features.contains(&it) || !it.owns(path));
    let mut files: Files = templates::walk(&SOURCE)
        .into_iter()
        .filter(|(path, _)| is_wanted(path))
        .map(|(path, text)| (format!("kb-runtime/src/{path}"), text))
        .collect();
    files.insert("kb-runtime/Cargo.toml".into(), manifest().to_string());
    let rustfmt = "# `kb-rs update` replaces this folder, so `cargo fmt --all` must leave it \
                   alone.\ndisable_all_formatting = true\n";
    files.insert("kb-runtime/rustfmt.toml".into(), rustfmt.into());
    files
}

/// The crate's own manifest, without what serves only to test and publish it.
fn manifest() -> DocumentMut {
    let mut manifest: DocumentMut = normalize(MANIFEST).parse().expect("cargo has read it");
    manifest.retain(|key, _| ["package", "features", "dependencies", "target"].contains(&key));
    let package = manifest["package"].as_table_mut().expect("a table");
    let kept = [
        "name",
        "description",
        "version",
        "edition",
        "rust-version",
        "license",
    ];
    package.retain(|key, _| kept.contains(&key));
    package["publish"] = value(false);
    let lib = Table::from_iter([("test", false), ("doctest", false)]);
    manifest["lib"] = Item::Table(lib);
    let mut workspace = Table::new();
    workspace.decor_mut().set_prefix(
        "\n# A workspace of its own, so that the project's lints and formatting leave it alone.\n",
    );
    manifest["workspace"] = Item::Table(workspace);
    manifest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_copy_has_this_version_and_leaves_the_kubernetes_version_to_the_project() {
        let manifest = manifest();
        assert_eq!(
            manifest["package"]["version"].as_str(),
            Some(crate::VERSION)
        );
        assert!(!manifest.to_string().contains("v1_"), "{manifest}");
    }

    #[test]
    fn each_feature_is_off_by_default_and_has_files_of_its_own() {
        let features = &manifest()["features"];
        for feature in FEATURES {
            assert!(features.get(feature.name).is_some(), "{feature:?}");
            assert!(!features["default"].to_string().contains(feature.name));
            assert!(files(&[feature]).len() > files(&[]).len(), "{feature:?}");
        }
    }

    #[test]
    fn conversion_is_used_by_code_and_not_by_comments_or_like_names() {
        let conversion = FEATURES.iter().find(|it| it.name == "conversion").unwrap();
        for (code, is_used) in [
            ("Routes::new()\n    .converting(convert)", true),
            ("use kb_runtime::conversion::Conversion;", true),
            ("use kb_runtime::{\n    Routes,\n    conversion,\n};", true),
            ("use kb_runtime::testing::ConversionTest;", true),
            ("  // use kb_runtime::conversion::Conversion;", false),
            (
                "use kb_runtime::{Routes};\nuse crate::conversion::Unit;",
                false,
            ),
        ] {
            assert_eq!(conversion.is_used_by(&[code.to_owned()]), is_used, "{code}");
        }
    }
}
