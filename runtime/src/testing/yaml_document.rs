//! YAML as the JSON that kubectl makes of it. kb-rs compiles this same file to read manifests.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{Event, Parser};
use serde_saphyr::{DuplicateKeyPolicy, Options};

/// The documents of `text` that are not empty, read within the limits of `options`.
pub fn parse(text: &str, mut options: Options) -> Result<Vec<Document>, serde_saphyr::Error> {
    options.legacy_octal_numbers = true;
    // Otherwise a bare key such as `on` would stay text.
    options.no_schema = true;
    options.duplicate_keys = DuplicateKeyPolicy::PassThrough;
    serde_saphyr::from_str_multiple_with_options(&respell(text), options)
}

/// `text` with each bare scalar that the parser would read differently from kubectl spelt so that
/// both agree. What is not YAML is left for the parser to report.
fn respell(text: &str) -> String {
    let (mut respelt, mut copied_to) = (String::with_capacity(text.len()), 0);
    for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
        if let Event::Scalar {
            value: scalar,
            style,
            tag: None,
            ..
        } = event
            && style.is_plain()
            && let Some(spelling) = agreed_spelling(&scalar)
            && let Some(range) = span.byte_range()
        {
            respelt.extend([&text[copied_to..range.start], &spelling]);
            copied_to = range.end;
        }
    }
    respelt + &text[copied_to..]
}

fn agreed_spelling(scalar: &str) -> Option<String> {
    let number = scalar.parse::<f64>().ok();
    let digits = scalar.trim_start_matches(['+', '-']);
    let is_whole = digits.bytes().all(|byte| byte.is_ascii_digit());
    if is_whole && digits.starts_with('0') && digits.contains(['8', '9']) {
        // What cannot be octal is decimal.
        return number.map(|number| number.to_string());
    }
    // Such as the short commit hash 83e1234, which kubectl also writes without quotes.
    let overflows = number.is_some_and(f64::is_infinite);
    let is_oddly_cased_boolean = ["on", "off", "yes", "no", "true", "false"]
        .iter()
        .any(|word| scalar.eq_ignore_ascii_case(word) && scalar[1..] != word[1..])
        && scalar.contains(char::is_lowercase);
    (overflows || is_oddly_cased_boolean).then(|| format!("'{scalar}'"))
}

/// Unlike a plain [`Value`], it reads a key as it would a value, so a bare `on` becomes `"true"`,
/// and it makes integers of `2.0` and `1e3`. Of two equal keys, the later holds.
pub struct Document(pub Value);

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AsKubectl).map(Self)
    }
}

struct AsKubectl;

impl<'de> Visitor<'de> for AsKubectl {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a value that JSON can hold")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i128<E>(self, value: i128) -> Result<Value, E> {
        Ok((value as f64).into())
    }

    fn visit_u128<E>(self, value: u128) -> Result<Value, E> {
        Ok((value as f64).into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        let is_whole = value.fract() == 0.0 && value.abs() < i64::MAX as f64;
        Ok(if is_whole {
            (value as i64).into()
        } else {
            value.into()
        })
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut list = Vec::new();
        while let Some(Document(item)) = items.next_element()? {
            list.push(item);
        }
        Ok(list.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        while let Some(Document(key)) = entries.next_key()? {
            let key = match key {
                Value::String(text) => text,
                Value::Bool(_) | Value::Number(_) => key.to_string(),
                _ => return Err(Error::custom("a key is null, a list or a mapping")),
            };
            members.insert(key, entries.next_value::<Document>()?.0);
        }
        Ok(members.into())
    }
}
