//! The policy file: how one cluster applies a project's rules.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::time::{Duration, SystemTime};

use serde::de::{Error as _, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::yaml_document::{self, Transcript};

/// A ConfigMap holds no more.
pub const MAX_SIZE: usize = 1 << 20;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// A webhook that a policy may name.
pub struct Governed<'a> {
    /// The path of its handler. Webhooks that share one are treated alike.
    pub path: &'a str,
    /// Its whole name.
    pub name: &'a str,
    /// Whether it may change objects.
    pub is_mutator: bool,
    /// Whether its marker says `enforcement=warn`.
    pub only_warns: bool,
}

/// What a handler's verdicts do. Variants are ordered from strict to lax; combine them with `max`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    /// A denial refuses the request.
    #[default]
    Enforce,
    /// A denial becomes a warning.
    Warn,
    /// The handler is not called.
    Off,
}

/// Something that one webhook leaves alone for a time.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exception {
    /// The webhook, as the file names it.
    pub webhook: String,
    /// None for a cluster-scoped object.
    pub namespace: Option<String>,
    /// None for a whole namespace.
    pub kind: Option<String>,
    /// None for a whole namespace.
    pub name: Option<String>,
    /// When it ends.
    pub until: Until,
    /// Why, for whoever finds it later.
    pub reason: String,
}

/// A last day, or an instant. Both are in UTC.
#[derive(Clone, Debug)]
pub struct Until {
    text: String,
    /// The first instant that is no longer covered.
    pub end: SystemTime,
}

/// All that the file says of one handler.
#[derive(Debug, Default)]
pub struct Treatment {
    /// Never stricter than its marker.
    pub mode: Mode,
    /// Expired ones included.
    pub exceptions: Vec<Exception>,
}

/// A checked policy file, but for its settings, whose type only the project knows.
#[derive(Debug, Default)]
pub struct Policy {
    /// By the handler's path.
    pub treatments: HashMap<String, Treatment>,
    /// Whether the file has settings.
    pub has_settings: bool,
    transcript: Transcript,
}

/// What is wrong with a file, and where. It shows as `line: message`.
#[derive(Debug, PartialEq)]
pub struct Mistake {
    line: u32,
    message: String,
}

#[derive(Default, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "`settings`, `webhooks` and `exceptions`"
)]
struct File {
    settings: Option<BTreeMap<String, IgnoredAny>>,
    webhooks: Option<BTreeMap<String, Entry>>,
    exceptions: Option<Vec<Exception>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a mapping such as {mode: warn}")]
struct Entry {
    mode: Option<Mode>,
}

impl Policy {
    /// Reads the text of a policy for a project that has these `webhooks`, and may take settings.
    pub fn parse(text: &str, webhooks: &[Governed], takes_settings: bool) -> Result<Self, Mistake> {
        let unreadable = |message| Mistake { line: 1, message };
        if text.len() > MAX_SIZE {
            return Err(unreadable(
                "it is larger than a ConfigMap's 1 MiB; remove expired exceptions".into(),
            ));
        }
        let transcript = yaml_document::transcribe(text, &mut |_| ()).map_err(|fault| Mistake {
            line: yaml_document::line_in(&fault.to_string()),
            message: format!("this is not valid YAML: {fault}"),
        })?;
        let mut policy = Self {
            transcript,
            ..Self::default()
        };
        let files: Vec<Option<File>> =
            serde_json::from_slice(policy.json()).map_err(|error| policy.mistake_of(&error))?;
        let mut files = files.into_iter().flatten();
        let file = files.next().unwrap_or_default();
        if files.next().is_some() {
            return Err(unreadable(
                "it has several documents; join them into one".into(),
            ));
        }

        policy.has_settings = file.settings.is_some_and(|it| !it.is_empty());
        if policy.has_settings && !takes_settings {
            let message =
                "the project takes no settings; put `// +kb-rs:settings` above their struct";
            return Err(policy.mistake_at("settings", "", 0, message.into()));
        }
        let mut named = HashMap::new();
        for (name, Entry { mode }) in file.webhooks.unwrap_or_default() {
            let place = format!("{}:{{", Value::from(&*name));
            let mode = find(&name, webhooks).and_then(|webhook| {
                match (mode, named.insert(webhook.path, (mode, name.clone()))) {
                    (_, Some((other, twin))) if other != mode => Err(format!("{name} and {twin} \
                        share a handler; give them the same mode")),
                    (Some(Mode::Warn), _) if webhook.is_mutator => Err(format!("{name} is a mutator, and cannot only warn; use `off`")),
                    (Some(Mode::Enforce), _) if webhook.only_warns => Err(format!(
                        "a policy can only relax a webhook, and the marker of {name} says `enforcement=warn`; remove that marker"
                    )),
                    _ => Ok((webhook.path, mode.unwrap_or_default())),
                }
            });
            let (path, mode) =
                mode.map_err(|message| policy.mistake_at("webhooks", &place, 0, message))?;
            policy.treatments.entry(path.into()).or_default().mode = mode;
        }
        for (index, exception) in file.exceptions.unwrap_or_default().into_iter().enumerate() {
            let webhook = exception
                .check()
                .and_then(|()| find(&exception.webhook, webhooks));
            let webhook = webhook.map_err(|message| {
                policy.mistake_at("exceptions", "\"webhook\":", index, message)
            })?;
            policy
                .treatments
                .entry(webhook.path.into())
                .or_default()
                .exceptions
                .push(exception);
        }
        Ok(policy)
    }

    /// The mode of the handler at `path`, if its marker does not relax it further.
    pub fn mode(&self, path: &str) -> Mode {
        self.treatments
            .get(path)
            .map_or(Mode::Enforce, |it| it.mode)
    }

    /// The file's documents, as a JSON array on one line.
    pub fn json(&self) -> &[u8] {
        &self.transcript.json
    }

    /// An `error` from decoding [`Self::json`], at its line of the file.
    pub fn mistake_of(&self, error: &serde_json::Error) -> Mistake {
        let message = error.to_string();
        let cause = message
            .rsplit_once(" at line ")
            .map_or(&*message, |(cause, _)| cause);
        self.mistake(
            error.column().saturating_sub(1),
            cause.replace(", expected ", "; write "),
        )
    }

    /// A mistake where the JSON of `section` has `part`, after `skipped` earlier times.
    pub fn mistake_at(
        &self,
        section: &str,
        part: &str,
        skipped: usize,
        message: String,
    ) -> Mistake {
        let json = String::from_utf8_lossy(self.json());
        let start = json.find(&format!("\"{section}\":")).unwrap_or_default();
        let found = json[start..].match_indices(part).nth(skipped);
        self.mistake(start + found.map_or(0, |(offset, _)| offset), message)
    }

    fn mistake(&self, offset: usize, message: String) -> Mistake {
        let marks = self.transcript.lines.iter();
        let last = marks
            .take_while(|(start, _)| *start as usize <= offset)
            .last();
        Mistake {
            line: last.map_or(1, |(_, line)| *line),
            message,
        }
    }
}

/// The webhook that has `name`, whole or as its first part.
pub fn find<'a>(name: &str, webhooks: &'a [Governed<'a>]) -> Result<&'a Governed<'a>, String> {
    let first_part = |it: &Governed<'a>| it.name.split('.').next().unwrap_or_default();
    let mut found = webhooks
        .iter()
        .filter(|it| it.name == name || first_part(it) == name);
    match found.next() {
        Some(webhook) if found.all(|other| other.path == webhook.path) => Ok(webhook),
        Some(_) => Err(format!(
            "several webhooks are called {name}; write the whole name, as `kb-rs list` shows it"
        )),
        None => Err(
            match webhooks
                .iter()
                .map(first_part)
                .min_by_key(|it| strsim::levenshtein(it, name))
            {
                Some(nearest) => format!("there is no webhook {name}; did you mean {nearest}?"),
                None => format!("there is no webhook {name}; remove this entry"),
            },
        ),
    }
}

impl Exception {
    fn check(&self) -> Result<(), String> {
        let given = [&self.namespace, &self.kind, &self.name]
            .map(|it| it.as_ref().is_some_and(|it| !it.is_empty()));
        let is_empty = |it: &Option<String>| it.as_deref() == Some("");
        if !matches!(given, [true, false, false] | [_, true, true])
            || [&self.namespace, &self.kind, &self.name]
                .into_iter()
                .any(is_empty)
        {
            Err("this exception does not say what it is for; give a `namespace`, a `kind` and a `name`, or a `namespace` alone".into())
        } else if self.reason.trim().is_empty() {
            Err("this exception's reason is empty; say why it is needed".into())
        } else {
            Ok(())
        }
    }
}

/// What it is for.
impl fmt::Display for Exception {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match [&self.kind, &self.namespace, &self.name] {
            [Some(kind), Some(namespace), Some(name)] => {
                write!(formatter, "{kind} {namespace}/{name}")
            }
            [Some(kind), None, Some(name)] => write!(formatter, "{kind} {name}"),
            [_, namespace, _] => write!(
                formatter,
                "the namespace {}",
                namespace.as_deref().unwrap_or_default()
            ),
        }
    }
}

impl fmt::Display for Until {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.line, self.message)
    }
}

impl<'de> Deserialize<'de> for Until {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let whole_day =
            || humantime::parse_rfc3339(&format!("{text}T00:00:00Z")).map(|start| start + DAY);
        match humantime::parse_rfc3339(&text).or_else(|_| whole_day()) {
            Ok(end) => Ok(Self { text, end }),
            Err(_) => Err(D::Error::custom(format!(
                "{text:?} is not a date; write one such as 2027-03-01"
            ))),
        }
    }
}

impl<'de> Deserialize<'de> for Mode {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        match value.as_str().map(str::to_ascii_lowercase).as_deref() {
            Some("enforce") => Ok(Self::Enforce),
            Some("warn") => Ok(Self::Warn),
            Some("off") => Ok(Self::Off),
            // To YAML, and so to Helm, a bare `off` is false.
            None if value == false => Ok(Self::Off),
            _ => Err(D::Error::custom(format!(
                "{value} is not a mode; write enforce, warn or off"
            ))),
        }
    }
}
