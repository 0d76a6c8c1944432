//! Finding the line of a chart's template that wrote a field.
//!
//! A template is not YAML, and nothing tells which of its branches ran. So it is read as an outline
//! of indented keys, and a search stops at the last key that is beyond doubt.

use std::sync::LazyLock;

use regex::Regex;

use super::Object;
use super::object::Step;

/// Stands for what an action prints.
const PRINTED: char = '\0';

/// The outline of each document.
#[derive(Default)]
pub(super) struct Template(Vec<Vec<Entry>>);

struct Entry {
    line: usize,
    /// Twice the column. An item has one more, as its dash may be in the column of its list's key.
    depth: usize,
    /// Entries of one block are rendered together.
    block: usize,
    form: Form,
}

#[derive(PartialEq)]
enum Form {
    /// A key, and what follows it on its line.
    Key(String, String),
    Item,
    /// Anything else, such as an `include`. It may give any keys or items.
    Unknown,
}

/// A line as it is rendered, as far as that is known.
#[derive(Default)]
struct Line {
    number: usize,
    block: usize,
    text: String,
}

/// The lines of `template`, without control actions and `define` blocks.
fn lines(template: &str) -> Vec<Line> {
    static PART: LazyLock<Regex> = LazyLock::new(|| {
        let action = r#"\{\{-?\s*(/\*.*?\*/|(?:"(?:\\.|[^"\\])*"|`[^`]*`|.)*?)\s*-?\}\}"#;
        Regex::new(&format!(r"(?s){action}|[^{{\n]+|.")).expect("a valid pattern")
    });
    static INDENT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\b(n?)indent +([0-9]{1,3})\b").expect("a valid pattern"));
    static SILENT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(/\*|fail\b|\$\w+\s*:?=)").expect("a valid pattern"));

    let (mut lines, mut line, mut number) = (Vec::new(), Line::default(), 1);
    // Each open block by its offset, and whether it is within a `define`.
    let mut open: Vec<(usize, bool)> = Vec::new();
    for part in PART.captures_iter(template) {
        let (block, is_definition) = open.last().copied().unwrap_or_default();
        let mut text = String::new();
        match part.get(1) {
            None => text = part[0].to_owned(),
            Some(action) => match action.as_str().split([' ', '(', '\r', '\n']).next() {
                Some("if" | "with" | "range") => open.push((action.start(), is_definition)),
                Some("define" | "block") => open.push((action.start(), true)),
                Some("else") => {
                    open.pop();
                    open.push((action.start(), is_definition));
                }
                Some("end") => drop(open.pop()),
                _ if SILENT.is_match(action.as_str()) => {}
                _ => {
                    if let Some(indent) = INDENT.captures_iter(action.as_str()).last() {
                        text = "\n".repeat(indent[1].len());
                        text += &" ".repeat(indent[2].parse().unwrap_or_default());
                    }
                    text.push(PRINTED);
                }
            },
        }
        if text.starts_with('\n') {
            lines.push(std::mem::take(&mut line));
        }
        if !is_definition {
            if line.text.trim_start().is_empty() {
                (line.number, line.block) = (number, block);
            }
            line.text += text.trim_start_matches('\n');
        }
        number += part[0].matches('\n').count();
    }
    lines.push(line);
    lines
}

fn unquoted(text: &str) -> String {
    text.trim().trim_matches(['"', '\'']).to_owned()
}

impl Template {
    pub fn new(text: &str) -> Self {
        let mut documents = vec![Vec::new()];
        for Line {
            number,
            block,
            text,
        } in lines(text)
        {
            if text.starts_with("---") {
                documents.push(Vec::new());
                continue;
            }
            let mut add = |rest: &str, form| {
                let is_key = matches!(form, Form::Key(..));
                documents.last_mut().expect("there is one").push(Entry {
                    line: number,
                    depth: 2 * (text.len() - rest.len()) + usize::from(!is_key),
                    block,
                    form,
                });
            };
            let mut rest = text.trim_start();
            while rest.trim_end() == "-" || rest.starts_with("- ") {
                add(rest, Form::Item);
                rest = rest[1..].trim_start();
            }
            let content = rest.split(" #").next().unwrap_or_default().trim_end();
            let pair = (content.split_once(": ")).or(content.strip_suffix(':').zip(Some("")));
            match pair {
                _ if content.is_empty() || content.starts_with('#') => {}
                Some((key, value)) if !key.contains([PRINTED, '{', '[', '<']) => {
                    add(rest, Form::Key(unquoted(key), unquoted(value)));
                }
                _ => add(rest, Form::Unknown),
            }
        }
        documents.retain(|entries| !entries.is_empty());
        Self(documents)
    }

    /// The line that wrote `field` of `object`, or its deepest ancestor that is beyond doubt. That
    /// is line 1 if not even its document is.
    pub fn line(&self, object: &Object, field: &str) -> usize {
        let Some(mut node) = self.document_of(object) else {
            return 1;
        };
        for step in object.steps(field) {
            match node.child(&step) {
                Some(child) => node = child,
                None => break,
            }
        }
        node.entry.line
    }

    fn document_of(&self, object: &Object) -> Option<Node<'_>> {
        let documents = self.0.iter().map(|entries| Node {
            entry: &entries[0],
            inside: entries,
        });
        // What is included at the top may be whole documents.
        if documents.clone().any(Node::has_unknown_child) {
            return None;
        }
        only(documents.filter(|it| {
            it.may_have("kind", object.kind())
                && (it.child(&Step::Key("metadata".into())))
                    .is_none_or(|it| it.may_have("name", object.name()))
        }))
    }
}

fn only<T>(mut all: impl Iterator<Item = T>) -> Option<T> {
    all.next().filter(|_| all.next().is_none())
}

/// An entry, and those that are indented below it.
#[derive(Clone, Copy)]
struct Node<'a> {
    entry: &'a Entry,
    inside: &'a [Entry],
}

impl<'a> Node<'a> {
    /// With each unknown entry that may be one.
    fn children(self) -> impl Iterator<Item = Self> {
        let known = self.inside.iter().filter(|it| it.form != Form::Unknown);
        let deepest = known.map(|it| it.depth | 1).min().unwrap_or(usize::MAX);
        let is_list = (self.inside.iter().find(|it| it.form != Form::Unknown))
            .is_some_and(|it| it.form == Form::Item);
        let is_child = move |it: &Entry| it.depth <= deepest && (is_list || it.form != Form::Item);
        let children = (1..).zip(self.inside).filter(move |(_, it)| is_child(it));
        children.map(move |(next, entry)| {
            let rest = &self.inside[next..];
            let count = rest.iter().take_while(|it| it.depth > entry.depth).count();
            Self {
                entry,
                inside: &rest[..count],
            }
        })
    }

    fn has_unknown_child(self) -> bool {
        self.children().any(|it| it.entry.form == Form::Unknown)
    }

    fn child(self, step: &Step) -> Option<Self> {
        let is_certain = |it: &Self| it.entry.block == self.entry.block;
        match step {
            Step::Key(key) => {
                let is_it = |it: &Self| matches!(&it.entry.form, Form::Key(own, _) if own == key);
                only(self.children().filter(is_it))
                    .filter(|it| is_certain(it) || !self.has_unknown_child())
            }
            Step::Item { index, name, .. } => {
                let is_item = |it: &Self| it.entry.form == Form::Item;
                let mut counted = self
                    .children()
                    .take_while(|it| is_item(it) && is_certain(it));
                let is_named = |it: &Self| name.as_ref().is_none_or(|own| it.may_have("name", own));
                counted.nth(*index).or_else(|| {
                    only(self.children().filter(is_item).filter(is_named))
                        .filter(|_| !self.has_unknown_child())
                })
            }
        }
    }

    /// False only if the template certainly gives `key` another value.
    fn may_have(self, key: &str, value: &str) -> bool {
        let found = self.child(&Step::Key(key.into()));
        let Some(Form::Key(_, written)) = found.map(|it| &it.entry.form) else {
            return true;
        };
        match (written.split_once(PRINTED), written.rsplit_once(PRINTED)) {
            (Some((start, _)), Some((_, end))) => value.starts_with(start) && value.ends_with(end),
            // An anchor, an alias, a tag or a value on other lines.
            _ if written.is_empty() || written.starts_with(['&', '*', '!', '|', '>']) => true,
            _ => written == value,
        }
    }
}

#[cfg(test)]
mod tests;
