//! What `kb-rs try` and a project's binary say to each other, on its standard input and output.
//!
//! `kb-rs try` plays the cluster: it sends [`Order`]s, and answers each [`Read`] that the project's
//! client makes. Objects travel as JSON text, so that neither side decodes what it only hands on.

use std::fmt;
use std::io::{self, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Sets a message apart from what a handler prints, and from its payload. JSON never holds it.
const SEPARATOR: u8 = 0x1e;

/// A message to the project's binary.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Build the state. It comes first, and gets [`Report::Started`].
    Start {
        /// The client's default namespace.
        namespace: String,
        /// The text of the policy file.
        policy: String,
    },
    /// Answer the AdmissionReview in the payload, with [`Report::Answered`].
    Call {
        /// The webhook's URL path.
        path: String,
        /// The URL's query, such as `timeout=10s`.
        query: String,
    },
    /// The answer to a [`Report::Read`].
    Found(Found),
    /// Something happened to a collection that is being watched.
    Changed(ObjectChange),
}

/// A message from the project's binary.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    /// The state is built and ready, or else this is why not.
    Started(Result<(), String>),
    /// The client waits for [`Order::Found`].
    Read(Read),
    /// The client made this request, such as a write, which only a real cluster can answer.
    Unanswerable(String),
    /// A background task did not catch up with the changes, so a cache may be stale.
    Lagging,
    /// The payload is the body that would have been sent over HTTP.
    Answered {
        /// The HTTP status.
        status: u16,
        /// How long the call took.
        seconds: f64,
    },
}

/// A get, a list or the start of a watch, before any selector is applied.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Read {
    /// The group, if there is one, and the version.
    pub api_version: String,
    /// The resource's name.
    pub plural: String,
    /// The namespace, or none for all.
    pub namespace: Option<String>,
    /// The object, or none for all.
    pub name: Option<String>,
    /// Whether changes should follow.
    pub is_watch: bool,
}

/// What a [`Read`] finds.
#[derive(Default, Deserialize, Serialize)]
pub struct Found {
    /// The objects' kind, if it is known.
    pub kind: String,
    /// Each object's JSON.
    pub objects: Vec<String>,
}

/// An object that was created, updated or deleted.
#[derive(Deserialize, Serialize)]
pub struct ObjectChange {
    /// The get that would find it.
    pub place: Read,
    /// Its JSON until now.
    pub before: Option<String>,
    /// Its JSON from now on.
    pub after: Option<String>,
}

impl Read {
    /// Whether this asks for the object that `get` names.
    pub fn covers(&self, get: &Read) -> bool {
        (self.api_version == get.api_version && self.plural == get.plural)
            && (self.namespace.is_none() || self.namespace == get.namespace)
            && (self.name.is_none() || self.name == get.name)
    }
}

/// The URL path.
impl fmt::Display for Read {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_core = !self.api_version.contains('/');
        let root = if is_core { "api" } else { "apis" };
        write!(formatter, "/{root}/{}", self.api_version)?;
        if let Some(namespace) = &self.namespace {
            write!(formatter, "/namespaces/{namespace}")?;
        }
        write!(formatter, "/{}", self.plural)?;
        (self.name.iter()).try_for_each(|name| write!(formatter, "/{name}"))
    }
}

/// Writes one line: `message`, then a `payload` of JSON, which may be empty.
pub fn write(to: &mut impl Write, message: &impl Serialize, payload: &[u8]) -> io::Result<()> {
    // A handler may have left a line unfinished.
    let mut line = vec![b'\n', SEPARATOR];
    serde_json::to_writer(&mut line, message)?;
    line.push(SEPARATOR);
    line.extend_from_slice(payload);
    line.push(b'\n');
    to.write_all(&line)
}

/// The message and payload of `line`, or `None` for a line that [`write()`] did not write.
pub fn parse<T: DeserializeOwned>(line: &[u8]) -> Option<serde_json::Result<(T, Vec<u8>)>> {
    let mut parts = (line.strip_prefix(&[SEPARATOR])?).splitn(2, |byte| *byte == SEPARATOR);
    let (message, payload) = (parts.next()?, parts.next().unwrap_or_default());
    Some(serde_json::from_slice(message).map(|message| (message, payload.to_vec())))
}
