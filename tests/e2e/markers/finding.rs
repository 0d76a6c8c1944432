use super::{MARKER, UNTYPED, blueprint, handler, read, read_files};
use crate::support::{Project, assert_contains};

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
        assert_contains(&read(&source).err().expect(reason).to_string(), reason);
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
        assert_contains(&read_files(&files).err().expect(reason).to_string(), reason);
    }
}

#[test]
fn output_follows_the_markers_and_nothing_else() {
    let project = Project::init("hooks", "");
    project.ok("kb-rs create webhook --kind Pod");
    project.ok("kb-rs create webhook --kind Secret");
    let manifests = project.read("config/webhook/manifests.yaml");
    project.ok("mkdir src/webhooks/team");
    project.ok("mv src/webhooks/mutate_core_v1_pod.rs src/webhooks/team/z.rs");
    assert_contains(
        &project.run("kb-rs generate --check").exits(1).stderr,
        "run `kb-rs generate`",
    );
    project.ok("kb-rs generate");
    assert_eq!(project.read("config/webhook/manifests.yaml"), manifests);
    assert_contains(
        &project.read("src/webhooks/mod.rs"),
        ".mutating(\"/mutate--v1-pod\", team::z::mutate)",
    );

    project.ok("rm -r src/webhooks/team src/webhooks/mutate_core_v1_secret.rs");
    assert_contains(
        &project.run("kb-rs generate --check").exits(1).stdout,
        "+webhooks: []",
    );
    project.ok("kb-rs generate");
    assert!(
        !project
            .read("config/webhook/manifests.yaml")
            .contains("/mutate-")
    );
}
