//! YAML as the JSON that kubectl makes of it.
//!
//! The parser's events are written straight out as JSON text, so a large file never becomes a tree.

use std::collections::HashMap;
use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use granit_parser::{ErrorKind, Event, Options, Parser, Span, StrInput, Tag};
use serde::Serialize;
use serde_json::{Number, Value};

/// How deep a document may nest.
pub const MAX_DEPTH: usize = 100;
/// What aliases may add to a text, in nodes. An alias bomb stops here.
pub const MAX_REPLAYED: usize = 1_000_000;
/// What anchors and aliases may copy, in bytes, beyond the length of the text.
const MAX_COPIED: usize = 64 << 20;

/// The documents of a text as JSON, and the lines that they came from.
#[derive(Debug, Default)]
pub struct Transcript {
    /// One array of documents, with no white space. A key may repeat; the later one holds.
    pub json: Vec<u8>,
    /// Each offset in `json` at which the line changes, with the new line.
    pub lines: Vec<(u32, u32)>,
}

impl Transcript {
    /// Notes that what is written next comes from `line`.
    pub fn mark(&mut self, line: usize) {
        if self.lines.last().is_none_or(|last| last.1 != line as u32) {
            self.lines.push((self.json.len() as u32, line as u32));
        }
    }

    /// Writes a scalar.
    pub fn write(&mut self, scalar: &(impl Serialize + ?Sized)) {
        serde_json::to_writer(&mut self.json, scalar).expect("a scalar can be written to memory");
    }

    /// Writes the comma that a further element or member needs.
    pub fn separate(&mut self) {
        if !matches!(self.json.last(), Some(b'[' | b'{')) {
            self.json.push(b',');
        }
    }

    /// Takes back all that was written from `start` on.
    fn take(&mut self, start: usize) -> Vec<u8> {
        let kept = self.lines.partition_point(|mark| mark.0 as usize <= start);
        self.lines.truncate(kept);
        self.json.split_off(start)
    }
}

/// Why a text cannot be read.
#[derive(Debug)]
pub enum Fault {
    /// It passes a limit.
    TooComplex,
    /// It is malformed, in this way and place.
    Syntax(String),
}

/// The line that a parser's `message` names, or else 1.
pub fn line_in(message: &str) -> u32 {
    let (_, after) = message.rsplit_once("line ").unwrap_or_default();
    let digits = after.split(|c: char| !c.is_ascii_digit()).next();
    digits.and_then(|digits| digits.parse().ok()).unwrap_or(1)
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooComplex => write!(
                formatter,
                "nests deeper than {MAX_DEPTH} levels, or its aliases expand to more than a \
                 million nodes"
            ),
            Self::Syntax(fault) => formatter.write_str(fault),
        }
    }
}

fn syntax(fault: &str, span: Span) -> Fault {
    let (line, column) = (span.start.line(), span.start.col() + 1);
    Fault::Syntax(format!("{fault} at line {line}, column {column}"))
}

/// The documents of `text` that are not empty.
pub fn parse(text: &str) -> Result<Vec<Value>, Fault> {
    let json = transcribe(text, &mut |_| ())?.json;
    let mut documents: Vec<Value> =
        serde_json::from_slice(&json).map_err(|error| Fault::Syntax(error.to_string()))?;
    documents.retain(|document| !document.is_null());
    Ok(documents)
}

/// Reads `text`, now and then telling `reached` how many of its bytes are done.
pub fn transcribe(text: &str, reached: &mut dyn FnMut(usize)) -> Result<Transcript, Fault> {
    let mut options = Options::default();
    options.emit_comments = false;
    let mut reader = Reader {
        parser: Parser::new_from_str_with_options(text.trim_start_matches('\u{feff}'), options),
        out: Transcript::default(),
        anchors: HashMap::new(),
        nodes: 0,
        nodes_left: MAX_REPLAYED,
        bytes_left: text.len() + MAX_COPIED,
        reached,
    };
    reader.out.json.push(b'[');
    loop {
        match reader.next()? {
            (Event::StreamEnd { .. }, _) => break,
            (Event::DocumentEnd { .. }, _) => reader.anchors.clear(),
            (event, span) if event.is_node() => {
                reader.out.separate();
                reader.out.mark(span.start.line());
                reader.node(event, span, 0)?;
            }
            _ => {}
        }
    }
    reader.out.json.push(b']');
    Ok(reader.out)
}

/// A node that an alias may repeat.
struct Anchored {
    json: Vec<u8>,
    nodes: usize,
    height: usize,
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    out: Transcript,
    anchors: HashMap<usize, Anchored>,
    nodes: usize,
    nodes_left: usize,
    bytes_left: usize,
    reached: &'a mut dyn FnMut(usize),
}

fn spend(left: &mut usize, amount: usize) -> Result<(), Fault> {
    *left = left.checked_sub(amount).ok_or(Fault::TooComplex)?;
    Ok(())
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), Fault> {
        let event = self
            .parser
            .next_event()
            .expect("the last event is StreamEnd");
        event.map_err(|error| match error.kind() {
            ErrorKind::RecursionLimitExceeded => Fault::TooComplex,
            _ => syntax(&error.info(), Span::empty(*error.marker())),
        })
    }

    /// Writes the node that `event` starts, within `depth` collections. Gives the levels it has.
    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<usize, Fault> {
        let (start, nodes_before, anchor) = (self.out.json.len(), self.nodes, event.anchor_id());
        self.nodes += 1;
        let height = match event {
            Event::Scalar {
                value, style, tag, ..
            } => {
                self.scalar(&value, style.is_plain(), tag.as_deref())
                    .map_err(|fault| syntax(fault, span))?;
                0
            }
            Event::Alias { anchor_id, .. } => {
                let anchored = (self.anchors.get(&anchor_id))
                    .ok_or_else(|| syntax("an alias is not after the end of its anchor", span))?;
                spend(&mut self.nodes_left, anchored.nodes)?;
                spend(&mut self.bytes_left, anchored.json.len())?;
                self.nodes += anchored.nodes - 1;
                self.out.json.extend(&anchored.json);
                anchored.height
            }
            _ if depth >= MAX_DEPTH => return Err(Fault::TooComplex),
            Event::SequenceStart { .. } => self.sequence(depth + 1)? + 1,
            _ => self.mapping(depth + 1)? + 1,
        };
        if depth + height > MAX_DEPTH {
            return Err(Fault::TooComplex);
        }
        if let Some(anchor) = anchor {
            spend(&mut self.bytes_left, self.out.json.len() - start)?;
            let (json, nodes) = (self.out.json[start..].to_vec(), self.nodes - nodes_before);
            self.anchors.insert(
                anchor,
                Anchored {
                    json,
                    nodes,
                    height,
                },
            );
        }
        // A document, or an item of a `List`.
        if height > 0 && matches!(depth, 0 | 2) {
            (self.reached)(span.start.byte_offset().unwrap_or_default());
        }
        Ok(height)
    }

    fn sequence(&mut self, depth: usize) -> Result<usize, Fault> {
        let mut height = 0;
        self.out.json.push(b'[');
        while let (event, span) = self.next()?
            && event.is_node()
        {
            self.out.separate();
            self.out.mark(span.start.line());
            height = height.max(self.node(event, span, depth)?);
        }
        self.out.json.push(b']');
        Ok(height)
    }

    fn mapping(&mut self, depth: usize) -> Result<usize, Fault> {
        let mut height = 0;
        self.out.json.push(b'{');
        while let (key, span) = self.next()?
            && key.is_node()
        {
            let is_merge = key.scalar().is_some_and(|(text, style)| match key.tag() {
                None => text == "<<" && style.is_plain(),
                Some(tag) => text == "<<" && tag.suffix() == "merge",
            });
            if is_merge {
                self.out.mark(span.start.line());
                height = height.max(self.merge(depth)?);
            } else {
                self.key(key, span, depth)?;
                let (value, span) = self.next()?;
                height = height.max(self.node(value, span, depth)?);
            }
        }
        self.out.json.push(b'}');
        Ok(height)
    }

    /// A key is read as a value is, so a bare `on` becomes `"true"`.
    fn key(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<(), Fault> {
        self.out.separate();
        self.out.mark(span.start.line());
        let start = self.out.json.len();
        self.node(event, span, depth)?;
        match self.out.json[start] {
            b'"' => {}
            b'n' | b'[' | b'{' => return Err(syntax("a key is null, a list or a mapping", span)),
            _ => {
                self.out.json.insert(start, b'"');
                self.out.json.push(b'"');
            }
        }
        self.out.json.push(b':');
        Ok(())
    }

    /// Writes the members that `<<` brings. As in kubectl, they replace those written before
    /// them, and of several mappings the first holds.
    fn merge(&mut self, depth: usize) -> Result<usize, Fault> {
        let (mut mappings, mut height) = (Vec::new(), 0);
        let mut add = |reader: &mut Self, (event, span)| {
            let start = reader.out.json.len();
            height = height.max(reader.node(event, span, depth)?);
            let json = reader.out.take(start);
            spend(&mut reader.bytes_left, json.len())?;
            if json[0] != b'{' {
                return Err(syntax("`<<` needs a mapping or a list of mappings", span));
            }
            mappings.push(json);
            Ok(())
        };
        match self.next()? {
            (Event::SequenceStart { .. }, _) => {
                while let next = self.next()?
                    && next.0.is_node()
                {
                    add(self, next)?;
                }
            }
            next => add(self, next)?,
        }
        for mapping in mappings.iter().rev().filter(|json| *json != b"{}") {
            self.out.separate();
            self.out.json.extend(&mapping[1..mapping.len() - 1]);
        }
        Ok(height.saturating_sub(1))
    }

    fn scalar(
        &mut self,
        text: &str,
        is_plain: bool,
        tag: Option<&Tag>,
    ) -> Result<(), &'static str> {
        let named = tag.and_then(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:"));
        let value = match named.as_deref() {
            None if is_plain && tag.is_none() => resolve(text)?,
            Some("binary") => {
                let bytes = BASE64_STANDARD.decode(text.replace(['\r', '\n'], ""));
                Some(String::from_utf8_lossy(&bytes.or(Err("!!binary is not base64"))?).into())
            }
            Some(name @ ("null" | "bool" | "int" | "float")) => match (name, resolve(text)?) {
                ("null", value @ Some(Value::Null))
                | ("bool", value @ Some(Value::Bool(_)))
                | ("int" | "float", value @ Some(Value::Number(_))) => value,
                _ => return Err("a value does not fit its tag"),
            },
            _ => None,
        };
        match value {
            Some(value) => self.out.write(&value),
            None => self.out.write(text),
        }
        Ok(())
    }
}

/// What a bare scalar means to kubectl, which follows YAML 1.1, unless it is a string.
fn resolve(text: &str) -> Result<Option<Value>, &'static str> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Some(true.into())
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Some(false.into())
        }
        ".nan" | ".NaN" | ".NAN" | ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF"
        | "-.inf" | "-.Inf" | "-.INF" => {
            return Err("JSON has no infinity and no NaN");
        }
        _ if matches!(text.as_bytes()[0], b'0'..=b'9' | b'+' | b'-' | b'.') => {
            let digits = text.replace('_', "");
            // One that overflows is a string, such as the short commit hash 83e1234.
            let number = integer(&digits).or_else(|| float(digits.parse().ok()?));
            number.map(Value::Number)
        }
        _ => None,
    })
}

/// An integer as Go writes one, so `0755` is octal.
fn integer(text: &str) -> Option<Number> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let size = u64::from_str_radix(digits, radix)
        .ok()
        .filter(|_| !digits.starts_with('+'))?;
    let sign = if text.starts_with('-') { -1 } else { 1 };
    Number::from_i128(sign * i128::from(size))
}

/// `value` if it is finite. As in kubectl, `2.0` and `1e3` become integers.
pub fn float(value: f64) -> Option<Number> {
    if value.fract() == 0.0 && value.abs() < i64::MAX as f64 {
        return Some((value as i64).into());
    }
    Number::from_f64(value)
}
