//! The functions of Kubernetes' own CEL libraries that cel lacks.
//!
//! Each answers only for arguments on which it agrees with the API server, and declines the rest.
//! kube-cel does not: it drops `:443` from a URL, and takes ` 1` for a quantity.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use cel::Value;
use cel::objects::Opaque;
use regex::Regex;

use crate::simulate::apiserver::Quantity;

/// What `matches` is renamed to, since cel's own takes `\d` and `\w` to reach beyond ASCII.
pub const MATCHES: &str = "matches in Go";

/// The functions that [`call`] knows.
#[rustfmt::skip]
pub const NAMES: &[&str] = &[
    MATCHES, "find", "findAll",
    "isQuantity", "quantity", "sign", "add", "sub", "isInteger", "asInteger", "asApproximateFloat",
    "isSemver", "semver", "major", "minor", "patch",
    "isLessThan", "isGreaterThan", "compareTo",
    "isURL", "url", "getScheme", "getHost", "getHostname", "getPort", "getEscapedPath", "getQuery",
    "isSorted", "min", "max", "sum",
];

/// Why a call gives no value.
pub enum Failure {
    /// The API server refuses these arguments too.
    Invalid,
    /// Only an API server can tell.
    Declined,
}
use Failure::{Declined, Invalid};

type Evaluated<T = Value> = Result<T, Failure>;

macro_rules! regex {
    ($pattern:literal) => {{
        static REGEX: LazyLock<Regex> =
            LazyLock::new(|| Regex::new($pattern).expect("it is valid"));
        &*REGEX
    }};
}

/// Calls `name`. A method's receiver is the first of `arguments`.
pub fn call(name: &str, arguments: &[Value]) -> Evaluated {
    match arguments {
        [Value::String(text), rest @ ..] => on_text(name, text, rest),
        [Value::List(items)] => on_list(name, items),
        [Value::Opaque(receiver), rest @ ..] => match receiver.downcast_ref().ok_or(Declined)? {
            Parsed::Quantity(amount) => on_quantity(name, amount, rest),
            Parsed::Semver(version) => on_semver(name, version, rest),
            Parsed::Url(url) => on_url(name, url),
        },
        _ => Err(Declined),
    }
}

/// A value of one of Kubernetes' own types.
#[derive(Debug, PartialEq, Eq)]
enum Parsed {
    Quantity(Amount),
    Semver(semver::Version),
    Url(Url),
}

impl Opaque for Parsed {
    fn runtime_type_name(&self) -> &str {
        match self {
            Self::Quantity(_) => "kubernetes.Quantity",
            Self::Semver(_) => "kubernetes.Semver",
            Self::Url(_) => "kubernetes.URL",
        }
    }
}

impl Parsed {
    fn of(value: &Value) -> Option<&Self> {
        match value {
            Value::Opaque(value) => value.downcast_ref(),
            _ => None,
        }
    }

    fn into_value(self) -> Value {
        Value::Opaque(Arc::new(self))
    }
}

fn on_text(name: &str, text: &str, rest: &[Value]) -> Evaluated {
    let parsed = match (name, rest) {
        (MATCHES | "find" | "findAll", [Value::String(pattern), limit @ ..]) => {
            let regex = go_regex(pattern, text)?;
            let mut found = regex.find_iter(text).map(|found| found.as_str());
            return Ok(match (name, limit) {
                (MATCHES, []) => Value::Bool(found.next().is_some()),
                ("find", []) => found.next().unwrap_or_default().into(),
                (_, [Value::Int(limit @ 0..)]) => {
                    Vec::from_iter(found.take(*limit as usize)).into()
                }
                (_, [] | [Value::Int(_)]) => Vec::from_iter(found).into(),
                _ => return Err(Declined),
            });
        }
        ("isQuantity" | "quantity", []) => amount(text).map(Parsed::Quantity),
        ("isSemver" | "semver", [] | [Value::Bool(false)]) => version(text).map(Parsed::Semver),
        ("isSemver" | "semver", [Value::Bool(true)]) => loose_version(text).map(Parsed::Semver),
        ("isURL" | "url", []) => url(text).map(Parsed::Url),
        _ => Err(Declined),
    };
    match parsed {
        Ok(_) | Err(Invalid) if name.starts_with("is") => Ok(Value::Bool(parsed.is_ok())),
        _ => parsed.map(Parsed::into_value),
    }
}

/// `pattern`, if Rust and Go find the same in `text` with it.
fn go_regex(pattern: &str, text: &str) -> Evaluated<Regex> {
    // Operations on classes, a class within a class, and Rust's own word boundaries.
    let is_rusts_own = regex!(r"\[\^?\]?[^\]]*(&&|--|~~|\[[^:])|\\[<>]|\\b\{").is_match(pattern);
    // Go's `\d`, `\s`, `\w` and `\b` are ASCII, and its `\s` has no vertical tab.
    let classes_differ =
        regex!(r"\\[dDsSwWbB]").is_match(pattern) && (!text.is_ascii() || text.contains('\x0b'));
    let regex = Regex::new(pattern).ok();
    regex
        .filter(|_| !is_rusts_own && !classes_differ)
        .ok_or(Declined)
}

fn compared(name: &str, ordering: Ordering) -> Evaluated {
    match name {
        "isLessThan" => Ok(Value::Bool(ordering.is_lt())),
        "isGreaterThan" => Ok(Value::Bool(ordering.is_gt())),
        "compareTo" => Ok(Value::Int(ordering as i64)),
        _ => Err(Declined),
    }
}

#[derive(Debug, Eq)]
struct Amount {
    value: Quantity,
    /// Set where Go surely holds an integer. That depends on the spelling: `1000m` is none.
    integer: Option<i64>,
}

impl PartialEq for Amount {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

fn amount(text: &str) -> Evaluated<Amount> {
    // Beyond these, a `Quantity` or a sum of some may not be exact.
    if regex!(r"[0-9.]{20}|[0-9.]{10}[PE]|[eE][+-]?[0-9]{2}").is_match(text) {
        return Err(Declined);
    }
    let short = regex!(r"^(?:([0-9]{1,15})()|([0-9]{1,5})(k|M|G|Ki|Mi|Gi))$").captures(text);
    let integer = short.and_then(|short| {
        let (_, [digits, suffix]) = short.extract();
        let base: i64 = if suffix.ends_with('i') { 1024 } else { 1000 };
        let power = match suffix {
            "" => 0,
            "k" | "Ki" => 1,
            "M" | "Mi" => 2,
            _ => 3,
        };
        Some(digits.parse::<i64>().ok()? * base.pow(power))
    });
    Ok(Amount {
        value: text.parse().or(Err(Invalid))?,
        integer,
    })
}

fn on_quantity(name: &str, amount: &Amount, rest: &[Value]) -> Evaluated {
    let other = match (rest, rest.first().and_then(Parsed::of)) {
        ([], _) => {
            return match (name, amount.integer) {
                ("sign", _) => compared("compareTo", amount.value.cmp(&Quantity::default())),
                ("isInteger", Some(_)) => Ok(Value::Bool(true)),
                ("asInteger", Some(integer)) => Ok(Value::Int(integer)),
                ("asApproximateFloat", Some(integer)) => Ok(Value::Float(integer as f64)),
                _ => Err(Declined),
            };
        }
        (_, Some(Parsed::Quantity(other))) => other.value.clone(),
        ([Value::Int(other)], _) if matches!(name, "add" | "sub") => {
            other.to_string().parse().or(Err(Declined))?
        }
        _ => return Err(Declined),
    };
    let value = match name {
        "add" => amount.value.clone() + other,
        "sub" => amount.value.clone() + -other,
        _ => return compared(name, amount.value.cmp(&other)),
    };
    Ok(Parsed::Quantity(Amount {
        value,
        integer: None,
    })
    .into_value())
}

fn version(text: &str) -> Evaluated<semver::Version> {
    if regex!("[0-9]{19}").is_match(text) {
        return Err(Declined);
    }
    let mut version = semver::Version::parse(text).or(Err(Invalid))?;
    // It counts for nothing in Kubernetes' comparisons.
    version.build = semver::BuildMetadata::EMPTY;
    Ok(version)
}

/// Also takes a `v`, leading zeros, and fewer than three numbers.
fn loose_version(text: &str) -> Evaluated<semver::Version> {
    let parts =
        regex!(r"^v?0*([0-9]+)(?:\.0*([0-9]+)(?:\.0*([0-9]+(?:[-+].*)?))?)?$").captures(text);
    let parts = parts.ok_or(
        if text.contains(|c: char| c.is_ascii_digit()) || text.contains('.') {
            Declined
        } else {
            Invalid
        },
    )?;
    version(
        &[1, 2, 3]
            .map(|index| parts.get(index).map_or("0", |part| part.as_str()))
            .join("."),
    )
}

fn on_semver(name: &str, version: &semver::Version, rest: &[Value]) -> Evaluated {
    match (name, rest.first().and_then(Parsed::of)) {
        ("major", _) => Ok(Value::Int(version.major as i64)),
        ("minor", _) => Ok(Value::Int(version.minor as i64)),
        ("patch", _) => Ok(Value::Int(version.patch as i64)),
        (_, Some(Parsed::Semver(other))) => compared(name, version.cmp(other)),
        _ => Err(Declined),
    }
}

/// The parts of a URL as they were written. The url crate normalizes them, and Go does not.
#[derive(Debug, PartialEq, Eq)]
struct Url {
    scheme: String,
    hostname: String,
    port: Option<String>,
    path: String,
    query: Option<String>,
}

fn url(text: &str) -> Evaluated<Url> {
    if !text.contains(':') && !text.starts_with(['/', '*']) {
        return Err(Invalid);
    }
    let plain = regex!(
        r"(?-u)^(?:([a-z][a-z0-9+.-]*)://([\w.-]+)(?::(\d+))?)?(/[\w.~/-]*)?(?:\?([\w.~=&/+-]*))?$"
    );
    let parts = plain
        .captures(text)
        .filter(|_| !text.starts_with("//"))
        .ok_or(Declined)?;
    let part = |index| parts.get(index).map(|part| part.as_str().to_owned());
    Ok(Url {
        scheme: part(1).unwrap_or_default(),
        hostname: part(2).unwrap_or_default(),
        port: part(3),
        path: part(4).unwrap_or_default(),
        query: part(5),
    })
}

fn on_url(name: &str, url: &Url) -> Evaluated {
    Ok(match (name, &url.port) {
        ("getScheme", _) => url.scheme.as_str().into(),
        ("getHost", Some(port)) => format!("{}:{port}", url.hostname).into(),
        ("getHost" | "getHostname", _) => url.hostname.as_str().into(),
        ("getPort", port) => port.as_deref().unwrap_or_default().into(),
        ("getEscapedPath", _) => url.path.as_str().into(),
        ("getQuery", _) => {
            let mut values = HashMap::<String, Vec<String>>::new();
            let query = url.query.as_deref().unwrap_or_default();
            for (key, value) in url::form_urlencoded::parse(query.as_bytes()) {
                values.entry(key.into()).or_default().push(value.into());
            }
            values.into()
        }
        _ => return Err(Declined),
    })
}

/// Only for a list of integers, or of strings.
fn on_list(name: &str, items: &[Value]) -> Evaluated {
    let integers = items.iter().map(|item| match item {
        Value::Int(integer) => Some(*integer),
        _ => None,
    });
    let integers: Option<Vec<_>> = integers.collect();
    if integers.is_none() && !items.iter().all(|item| matches!(item, Value::String(_))) {
        return Err(Declined);
    }
    let order = |a: &&Value, b: &&Value| a.partial_cmp(b).unwrap_or(Ordering::Equal);
    match (name, integers) {
        ("isSorted", _) => Ok(Value::Bool(items.is_sorted())),
        ("min", _) => items.iter().min_by(order).cloned().ok_or(Invalid),
        ("max", _) => items.iter().max_by(order).cloned().ok_or(Invalid),
        ("sum", Some(integers)) => {
            let sum = integers.into_iter().try_fold(0, i64::checked_add);
            sum.map(Value::Int).ok_or(Invalid)
        }
        _ => Err(Declined),
    }
}
