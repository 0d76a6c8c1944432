use super::{MARKER, UNTYPED, blueprint, handler, read, read_files};
use crate::testing::assert_contains;

#[test]
fn comments_count_wherever_a_person_would_put_them() {
    for place in [
        "// M\nF",
        "//M\nF",
        "/// M\nF",
        "//! M\nF",
        "/* M */ F",
        "/*\n * Text.\n * M\n */\nF",
        "/** M */\nF",
        "// M\n#[derive(Debug)]\nstruct Helper;\nF",
        "#[inline]\n// M\n#[allow(unused)]\nF",
        "const URL: &str = \"https://é\"; // M\nF",
        "const QUOTE: char = '\"';\n\t// M   \n\n\nF",
        "pub mod outer { pub(crate) mod inner {\n// M\nF } }",
    ] {
        let source = place
            .replace('F', "§")
            .replacen('M', MARKER, 1)
            .replace('§', UNTYPED);
        assert_eq!(blueprint(&source).registrations.len(), 1, "{place}");
    }
}

#[test]
fn strings_prose_and_disabled_markers_do_not_count() {
    for place in [
        "const S: &str = r#\"\n// M\n\"#;",
        "fn f() { let _ = r#\"/* M */\"#; }",
        "// // M",
        "// Write `M` here.",
        "// kubebuilder: a Go tool",
    ] {
        assert!(
            blueprint(&format!("{}\n{UNTYPED}", place.replacen('M', MARKER, 1)))
                .registrations
                .is_empty(),
            "{place}"
        );
    }
}

#[test]
fn no_marker_is_silently_ignored() {
    let good = handler(&[MARKER]);
    for (source, reason) in [
        (
            good.replace(":webhook:", ":webhok:"),
            "did you mean `+kubebuilder:webhook`",
        ),
        (
            good.replace("+kubebuilder", "kubebuilder"),
            "did you mean `+kubebuilder:webhook`",
        ),
        (
            good.replace("+kubebuilder", "+ kubebuilder"),
            "did you mean `+kubebuilder:webhook`",
        ),
        (
            good.replace("+kubebuilder", "+Kubebuiler"),
            "did you mean `+kubebuilder:webhook`",
        ),
        (
            handler(&[MARKER, "+kbrs:exempt=none"]),
            "did you mean `+kb-rs:exempt`",
        ),
        (
            handler(&["+kb-rs:exempt=none"]),
            "has no `+kubebuilder:webhook` marker",
        ),
        (format!("{UNTYPED}\n// {MARKER}"), "no function below"),
        (
            format!("fn f() {{\n// {MARKER}\n}}\n{UNTYPED}"),
            "inside a function",
        ),
        (format!("impl X {{\n{good}}}"), "outside any `impl`"),
        (
            good.replace("pub async", "async"),
            "make it a `pub` function",
        ),
        (
            format!("#[cfg(test)]\npub mod tests {{\n{good}}}"),
            "without `#[cfg]`",
        ),
    ] {
        assert_contains(&read(&source).expect_err(reason).to_string(), reason);
    }
    for (files, reason) in [
        (vec![("src/main.rs", &*good)], "a file under src/webhooks/"),
        (vec![("src/webhooks/mod.rs", &*good)], "rewrites this file"),
        (vec![("src/webhooks/my-hook.rs", &*good)], "`my_hook`"),
        (
            vec![
                ("src/webhooks/team/mod.rs", ""),
                ("src/webhooks/team/pods.rs", &*good),
            ],
            "declare `pub mod pods`",
        ),
    ] {
        assert_contains(&read_files(&files).expect_err(reason).to_string(), reason);
    }
}
