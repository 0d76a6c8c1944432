//! Reading a long stream of YAML documents on several threads.

use std::thread;

use crate::yaml::{self, Fault, Transcript};

const PIECES: usize = 4;
/// A shorter text is read before threads would pay off.
const SHORTEST_TO_CUT: usize = 256 << 10;

/// Gives what [`yaml::transcribe`] gives, sooner.
pub(super) fn transcribe(text: &str, reached: &mut dyn FnMut(usize)) -> Result<Transcript, Fault> {
    let in_pieces = (text.len() >= SHORTEST_TO_CUT).then(|| transcribe_pieces(text, reached));
    // Only the whole text tells a fault's line, and whether it passes a limit.
    (in_pieces.flatten()).map_or_else(|| yaml::transcribe(text, reached), Ok)
}

fn transcribe_pieces(text: &str, reached: &mut dyn FnMut(usize)) -> Option<Transcript> {
    let pieces = cut(text);
    let (first, others) = pieces.split_first().filter(|(_, rest)| !rest.is_empty())?;
    let count = pieces.len();
    thread::scope(|scope| {
        let read = |piece| scope.spawn(move || yaml::transcribe_share(piece, count, &mut |_| ()));
        let threads: Vec<_> = others.iter().copied().map(read).collect();
        let mut whole = yaml::transcribe_share(first, count, &mut |at| reached(at * count)).ok()?;
        let mut lines_before = 0;
        for (previous, thread) in pieces.iter().zip(threads) {
            lines_before += line_breaks(previous);
            append(&mut whole, thread.join().ok()?.ok()?, lines_before);
        }
        Some(whole)
    })
}

/// Pieces of about one length. In valid YAML, a line that is `---` always starts a document.
fn cut(text: &str) -> Vec<&str> {
    let (mut pieces, mut rest) = (Vec::new(), text);
    while pieces.len() + 1 < PIECES {
        let least = rest.ceil_char_boundary(text.len() / PIECES);
        let markers = rest[least..].match_indices("\n---");
        let mut starts = markers.map(|(at, _)| least + at + 1);
        let Some(start) = starts.find(|start| rest[start + 3..].starts_with(['\n', '\r'])) else {
            break;
        };
        pieces.push(&rest[..start]);
        rest = &rest[start..];
    }
    pieces.push(rest);
    pieces
}

/// To YAML, a carriage return alone is one too.
fn line_breaks(text: &str) -> usize {
    let returns = text.match_indices('\r');
    let alone = returns.filter(|(at, _)| !text[at + 1..].starts_with('\n'));
    text.bytes().filter(|byte| *byte == b'\n').count() + alone.count()
}

/// Joins two arrays of documents. The second has at least one, as it starts with `---`.
fn append(whole: &mut Transcript, piece: Transcript, lines_before: usize) {
    whole.json.pop();
    whole.separate();
    let start = whole.json.len() as u32 - 1;
    whole.json.extend(&piece.json[1..]);
    let marks = piece.lines.into_iter();
    (whole.lines).extend(marks.map(|(offset, line)| (start + offset, line + lines_before as u32)));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_give_what_the_whole_gives_or_nothing() {
        let lines = [
            "---",
            "---",
            "---",
            "--- a",
            "----",
            "...",
            "",
            "# é",
            "a: 1",
            "b: &x [1]",
            "c: *x",
            "d: |+\n  ---\n",
            "e: \"open",
            "%YAML 1.1",
        ];
        let (mut random, mut joined) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..20_000 {
            let mut text = String::new();
            for _ in 0..random.usize(..12) {
                text += random.choice(lines).unwrap();
                text += random.choice(["\n", "\n", "\r\n", "\r"]).unwrap();
            }
            if let Some(pieces) = transcribe_pieces(&text, &mut |_| ()) {
                let whole = yaml::transcribe(&text, &mut |_| ()).expect(&text);
                assert_eq!(pieces.json, whole.json, "{text:?}");
                // An empty document has no line of its own.
                if !whole.json.windows(4).any(|it| it == b"null") {
                    assert_eq!(pieces.lines, whole.lines, "{text:?}");
                }
                joined += 1;
            }
        }
        assert!(joined > 1000, "{joined}");
    }

    #[test]
    fn aliases_have_one_limit_for_all_pieces() {
        let list = |item: &str| vec![item; 800].join(",");
        let padding = " ".repeat(SHORTEST_TO_CUT);
        let heavy = format!("---\na: &x [{}]\nb: [{}]{padding}\n", list("1"), list("*x"));
        let light = format!("---\na: 1{padding}\n");
        assert!(transcribe(&format!("{heavy}{light}"), &mut |_| ()).is_ok());
        let twice = transcribe(&heavy.repeat(2), &mut |_| ());
        assert!(matches!(twice, Err(Fault::TooComplex)));
    }
}
