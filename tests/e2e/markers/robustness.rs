//! No source file panics the reader. `PROPTEST_CASES` lengthens the search.

use proptest::prelude::*;

use super::{MARKER, handler, marker_with, read};
use crate::support::{Project, seeded};

const PIECES: &str = "[,;={}\"`\\\\:+/*é𝄞 \r\n!()\\[\\]'.]|\\\\[xuU0-7][0-9a-f]{0,8}|patch=`|//|/\\*|\\*/|fn |[a-z*]{1,6}";

fn sample() -> String {
    let additions = [
        "+kb-rs:objectSelector=`a in (b, c)`",
        "+kb-rs:matchCondition:name=a,expression=\"has(object.x) && [1].all(y, y > 0)\"",
        "+kb-rs:exempt={self,a}",
        "+kubebuilder:rbac:groups=core,resources=pods,verbs=get",
    ];
    handler(
        &[
            &[&*marker_with(
                "patch=`{\"objectSelector\":{\"matchLabels\":{\"x\":\"y\"}}}`",
            )][..],
            &additions,
        ]
        .concat(),
    )
}

proptest! {
    #![proptest_config(seeded(std::env::var("PROPTEST_CASES").map_or(1000, |cases| cases.parse().unwrap())))]

    #[test]
    fn a_damaged_file_gives_webhooks_or_a_located_error(edits in prop::collection::vec((any::<prop::sample::Index>(), 0..4usize, PIECES), 1..4)) {
        let mut characters: Vec<_> = sample().chars().collect();
        for (at, length, piece) in edits {
            let start = at.index(characters.len() - length);
            characters.splice(start..start + length, piece.chars());
        }
        let source = String::from_iter(characters);
        match read(&source) {
            Err(report) => prop_assert!(report.to_string().contains("src/webhooks/check.rs:")),
            Ok((blueprint, _)) => prop_assert!(blueprint.registrations.len() == 1 || !source.starts_with("// +kubebuilder:webhook:")),
        }
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let project = Project::init("hooks", "");
    let condition = |expression: String| {
        handler(&[
            MARKER,
            &format!("+kb-rs:matchCondition:name=a,expression=`{expression}`"),
        ])
    };
    for (source, reason) in [
        (
            "(".repeat(200_000) + &")".repeat(200_000),
            "nest deeper than the limit of 128",
        ),
        (
            format!("const X: i32 = {}1;", "-".repeat(200_000)),
            "more than 1000 tokens",
        ),
        (
            format!(
                "type X = {}u8{};",
                "A<u8,".repeat(100_000),
                ">".repeat(100_000)
            ),
            "more than 1000 tokens",
        ),
        (
            handler(&[&marker_with(&"verbs=create,".repeat(2000))]),
            "longer than the limit",
        ),
        (
            condition("(".repeat(5000) + "true" + &")".repeat(5000)),
            "not valid CEL",
        ),
        (
            handler(&[&marker_with(&format!("patch=`{}`", "{\"a\":".repeat(3000)))]),
            "recursion limit",
        ),
        (" ".repeat(17 << 20), "limit of 16 MiB"),
    ] {
        project.write("src/webhooks/check.rs", source);
        project.refuses("kb-rs generate", reason);
    }
    project.write("src/webhooks/check.rs", b"// caf\xe9\n");
    project.refuses("kb-rs generate", "check.rs is not UTF-8 text (line 1)");
    project.write(
        "src/webhooks/check.rs",
        condition(format!("{}1 == 1", "1+".repeat(50))),
    );
    project.ok("kb-rs generate");
}
