//! The manifest that projects get must build what is tested here.

use toml_edit::DocumentMut;

#[test]
fn projects_get_the_dependencies_and_features_that_are_tested() {
    let tested: DocumentMut = include_str!("../../Cargo.toml").parse().unwrap();
    let shipped: DocumentMut = include_str!("../../../manifest.toml").parse().unwrap();
    assert_eq!(
        tested["dependencies"].to_string(),
        shipped["dependencies"].to_string()
    );
    for key in ["name", "version", "edition", "rust-version"] {
        assert_eq!(
            tested["package"][key].as_str(),
            shipped["package"][key].as_str()
        );
    }
    let optional_features = |manifest: &DocumentMut| -> Vec<String> {
        let features = manifest["features"].as_table().unwrap().iter();
        features
            .filter(|(name, _)| *name != "default")
            .map(|(name, list)| format!("{name}{list}"))
            .collect()
    };
    assert_eq!(optional_features(&tested), optional_features(&shipped));
}

#[test]
fn projects_choose_their_own_kubernetes_version() {
    assert!(!include_str!("../../../manifest.toml").contains("v1_"));
}
