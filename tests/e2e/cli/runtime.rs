//! A project's runtime: its version, its copy, its features and where it comes from.

use super::upgrade::with_older_runtime;
use crate::support::{Project, assert_contains};

const CONVERSION: &str = "--kind Widget --version v2 --conversion --spoke v1";
const CONVERTER: &str = "src/api/convert_shop_example_com_widget_v1.rs";

fn with_two_versions() -> Project {
    let project = Project::init("hooks", "");
    for version in ["v1", "v2"] {
        project.ok(&format!(
            "kb-rs create api --group shop --version {version} --kind Widget --make=false"
        ));
    }
    project
}

/// Whether the project holds conversion, which must be whether it compiles it too.
#[track_caller]
fn has_conversion(project: &Project) -> bool {
    let is_held = (project.tree().keys())
        .any(|path| path.starts_with("kb-runtime/") && path.contains("conversion"));
    assert_eq!(
        project.read("Cargo.toml").contains("\"conversion\""),
        is_held
    );
    is_held
}

#[test]
fn another_build_with_the_same_interface_blocks_nothing() {
    let project = Project::init("hooks", "");
    let current = project.tree();
    with_older_runtime(&project);
    project.refuses(
        "kb-rs generate",
        "this project uses kb-runtime 0.0, but kb-rs",
    );
    project.replace("PROJECT", "0.0.1", kb_rs::VERSION);
    project.ok("kb-rs generate --check");
    project.ok("kb-rs edit");
    assert!(project.has("kb-runtime/src/gone.rs"));
    project.ok("kb-rs update");
    assert_eq!(project.tree(), current);
}

#[test]
fn an_edit_to_the_copy_is_discarded_only_with_force() {
    let project = Project::init("hooks", "");
    let current = project.tree();
    project.write("kb-runtime/src/prelude.rs", "// my fix\n");
    project.write("kb-runtime/src/mine.rs", "// my module\n");
    project.ok("rm kb-runtime/src/panics.rs");
    with_older_runtime(&project);
    project.ok("kb-rs update");
    assert!(project.has("kb-runtime/src/panics.rs") && project.has("kb-runtime/src/mine.rs"));
    assert_eq!(project.read("kb-runtime/src/prelude.rs"), "// my fix\n");
    project.refuses(
        "kb-rs edit --runtime registry",
        "would discard your edits to kb-runtime/src/prelude.rs;",
    );

    with_older_runtime(&project);
    project.write("kb-runtime/src/lib.rs", "// my fix\n");
    project.refuses(
        "kb-rs update",
        "would discard your edits to kb-runtime/src/lib.rs;",
    );
    project.ok("kb-rs update --force");
    assert_eq!(project.tree(), current);
}

#[test]
fn conversion_comes_and_goes_with_its_webhook() {
    let project = with_two_versions();
    let manifest = project.read("Cargo.toml");
    assert!(!has_conversion(&project));
    project.ok(&format!("kb-rs create webhook {CONVERSION}"));
    assert!(has_conversion(&project));
    project.ok(&format!("kb-rs delete webhook {CONVERSION}"));
    assert!(!has_conversion(&project));
    assert_eq!(project.read("Cargo.toml"), manifest);
}

#[test]
fn conversion_follows_what_is_written_by_hand() {
    let donor = with_two_versions();
    donor.ok(&format!("kb-rs create webhook {CONVERSION}"));
    let project = with_two_versions();
    project.write(CONVERTER, donor.read(CONVERTER));
    assert_contains(
        &project.run("kb-rs generate --check").exits(1).stderr,
        "kb-runtime/, ",
    );
    // As `generate` does, but with no build.
    project.ok("kb-rs edit");
    assert!(has_conversion(&project));

    // Without its marker, the function must still compile.
    project.write(CONVERTER, donor.read(CONVERTER).replace("+kb-rs:", ""));
    project.ok("kb-rs edit");
    assert!(has_conversion(&project));
    project.ok(&format!("rm {CONVERTER}"));
    project.ok("kb-rs edit");
    assert!(!has_conversion(&project));
}

#[test]
fn a_project_gives_up_its_copy_and_gets_it_back() {
    let project = with_two_versions();
    project.ok(&format!("kb-rs create webhook {CONVERSION}"));
    project.replace(
        "Cargo.toml",
        "[\"conversion\"] }",
        "[\"conversion\"], default-features = false } # No mimalloc.",
    );
    let original = project.tree();
    for (source, keys) in [
        ("registry", format!("version = {:?}", kb_rs::VERSION)),
        (
            "https://example.com/kb?rev=abc",
            r#"git = "https://example.com/kb", rev = "abc", version = "0.2""#.to_owned(),
        ),
    ] {
        project.ok(&format!("kb-rs edit --runtime {source}"));
        for rest in [
            r#"["conversion"], default-features = false } # No mimalloc."#,
            r#"["testing"] }"#,
        ] {
            assert_contains(
                &project.read("Cargo.toml"),
                &format!("kb-runtime = {{ {keys}, features = {rest}"),
            );
        }
        assert!(!project.has("kb-runtime") && !project.has(".kb-rs/runtime.sha256"));
        assert!(!project.read("Dockerfile").contains("kb-runtime"));
        assert_contains(&project.ok("kb-rs update"), "Nothing to change");
    }
    project.ok("kb-rs edit --runtime copy");
    assert_eq!(project.tree(), original);
}

#[test]
fn init_takes_the_source_that_edit_does() {
    let [edited, direct] = ["", "--runtime registry"].map(|flags| Project::init("hooks", flags));
    edited.ok("kb-rs edit --runtime registry");
    assert_eq!(edited.tree(), direct.tree());
}
