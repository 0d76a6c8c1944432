//! Makes strings that match a schema's `pattern`.

use fastrand::Rng;
use regex_syntax::hir::{Class, Hir, HirKind};

pub(super) fn matching(pattern: &str, random: &mut Rng) -> Option<String> {
    let mut text = String::new();
    append(&regex_syntax::parse(pattern).ok()?, random, &mut text)?;
    Some(text)
}

fn append(expression: &Hir, random: &mut Rng, text: &mut String) -> Option<()> {
    match expression.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => text.push_str(str::from_utf8(&literal.0).ok()?),
        HirKind::Class(Class::Unicode(class)) => {
            // In Go, classes such as `\d` hold only ASCII.
            let printable: Vec<_> = (' '..='~')
                .filter(|it| {
                    class
                        .iter()
                        .any(|range| (range.start()..=range.end()).contains(it))
                })
                .collect();
            text.push(
                random
                    .choice(printable)
                    .or(class.iter().next().map(|it| it.start()))?,
            );
        }
        HirKind::Class(Class::Bytes(_)) => return None,
        HirKind::Repetition(repetition) => {
            let most = repetition.max.unwrap_or(u32::MAX).min(repetition.min + 3);
            for _ in 0..random.u32(repetition.min..=most) {
                append(&repetition.sub, random, text)?;
            }
        }
        HirKind::Capture(capture) => append(&capture.sub, random, text)?,
        HirKind::Concat(parts) => parts
            .iter()
            .try_for_each(|part| append(part, random, text))?,
        HirKind::Alternation(choices) => append(random.choice(choices)?, random, text)?,
    }
    Some(())
}
