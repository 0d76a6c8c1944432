//! No source file panics the reader. `PROPTEST_CASES` lengthens the search.

use proptest::prelude::*;

use super::{handler, marker_with, read};
use crate::testing::seeded;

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
