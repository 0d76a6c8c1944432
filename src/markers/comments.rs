//! Finding the comments that are markers. Comments are whatever lies between a lexer's tokens.

use std::ops::Range;

use proc_macro2::{TokenStream, TokenTree};

use super::diagnostic::{Diagnostic, SourceFile, Span};

/// How deep brackets may nest in a source file.
const MAX_NESTING: usize = 128;

/// The first word of every marker, and how many slips still count as an attempt at it.
const FAMILIES: [(&str, usize); 2] = [("kubebuilder", 2), ("kb-rs", 1)];

/// Splits `source` into Rust's tokens.
pub fn lex(source: &SourceFile) -> Result<TokenStream, Diagnostic> {
    let tokens: TokenStream = source
        .text()
        .parse()
        .map_err(|error: proc_macro2::LexError| {
            let span = source.span(error.span().byte_range());
            Diagnostic::error(
                &span,
                "this is not valid Rust, so its markers cannot be read",
            )
            .help("look for an unclosed bracket, string or comment")
        })?;
    let mut open = vec![tokens.clone().into_iter()];
    while let Some(innermost) = open.last_mut() {
        match innermost.next() {
            Some(TokenTree::Group(group)) => {
                if open.len() > MAX_NESTING {
                    let span = source.span(group.span_open().byte_range());
                    return Err(Diagnostic::error(
                        &span,
                        format!(
                            "brackets nest deeper than the limit of {MAX_NESTING}; split this \
                             code up"
                        ),
                    ));
                }
                open.push(group.stream().into_iter());
            }
            Some(_) => {}
            None => drop(open.pop()),
        }
    }
    Ok(tokens)
}

/// A quick test that spares lexing most files outside the listed folders.
pub fn may_hold_markers(text: &str) -> bool {
    text.split(['/', '\n'])
        .any(|piece| is_marker_like(piece.trim_start_matches(['*', '!', ' ', '\t'])))
}

/// The text of each comment line that is a marker, or was surely meant as one.
pub fn marker_comments(source: &SourceFile, tokens: &TokenStream) -> Vec<Span> {
    let text = source.text();
    let mut literals = Vec::new();
    collect_literals(tokens.clone(), text, &mut literals);
    literals.push(text.len()..text.len());

    let mut lines = Vec::new();
    let mut position = 0;
    for literal in literals {
        collect_comment_lines(text, position..literal.start, &mut lines);
        position = literal.end;
    }
    let trimmed = |line: Range<usize>| {
        let content = text[line.clone()]
            .trim_start_matches(['/', '*', '!'])
            .trim_start();
        let start = line.end - content.len();
        source.span(start..start + content.trim_end().len())
    };
    lines
        .into_iter()
        .map(trimmed)
        .filter(|span| is_marker_like(span.text()))
        .collect()
}

/// Only a literal can hold `//` or `/*` without starting a comment.
fn collect_literals(tokens: TokenStream, text: &str, literals: &mut Vec<Range<usize>>) {
    for token in tokens {
        match token {
            TokenTree::Group(group) => collect_literals(group.stream(), text, literals),
            // A doc comment is lexed as an attribute whose string spans the comment itself.
            TokenTree::Literal(literal) if !text[literal.span().byte_range()].starts_with('/') => {
                literals.push(literal.span().byte_range())
            }
            _ => {}
        }
    }
}

fn collect_comment_lines(text: &str, code: Range<usize>, lines: &mut Vec<Range<usize>>) {
    let mut position = code.start;
    while let Some(slash) = text[position..code.end].find('/') {
        position += slash;
        let rest = &text[position..code.end];
        if rest.starts_with("//") {
            let end = position + rest.find('\n').unwrap_or(rest.len());
            lines.push(position..end);
            position = end;
        } else if rest.starts_with("/*") {
            let length = block_comment_length(rest.as_bytes());
            let mut start = position;
            for line in rest[..length]
                .strip_suffix("*/")
                .unwrap_or(&rest[..length])
                .split('\n')
            {
                lines.push(start + line.len() - line.trim_start().len()..start + line.len());
                start += line.len() + 1;
            }
            position += length;
        } else {
            position += 1;
        }
    }
}

fn block_comment_length(comment: &[u8]) -> usize {
    let (mut depth, mut length) = (1, 2);
    while depth > 0 && length < comment.len() {
        let (change, step) = match comment[length..] {
            [b'/', b'*', ..] => (1, 2),
            [b'*', b'/', ..] => (-1, 2),
            _ => (0, 1),
        };
        depth += change;
        length += step;
    }
    length
}

/// Takes in near misses, such as a lost `+`, so that they are reported rather than ignored.
fn is_marker_like(comment: &str) -> bool {
    let Some((family, rest)) = comment.trim_start_matches('+').trim_start().split_once(':') else {
        return false;
    };
    let looks_like_arguments = || {
        rest.split(' ')
            .next()
            .is_some_and(|word| word.contains('='))
    };
    family.len() < 16
        && (comment.starts_with('+') || looks_like_arguments())
        && FAMILIES
            .iter()
            .any(|(name, slips)| strsim::osa_distance(&family.to_lowercase(), name) <= *slips)
}
