//! A real cluster. All that this can do to it is GET a path.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use anyhow::Result;
use serde_json::Value;

use super::kinds::split_api_version;
use super::manifest::Key;
use crate::input::text;
use crate::shared::protocol::Read;
use crate::text::MIB;

/// Stands for what the server says once there is need of [`Secrecy`].
pub(super) const WITHHELD: &str = "(withheld, as it may quote a Secret)";
/// When the remembered gets weigh more, they are forgotten.
const MAX_REMEMBERED: usize = 16 * MIB;

/// Gives the body at a path, or fails in kubectl's words.
type Get = Box<dyn Fn(&str) -> Result<String>>;
/// The JSON of each object that a read finds, or why it failed.
type Answer = Result<Rc<[(Key, String)]>, String>;

/// A cluster's objects, read when they are asked for.
pub struct Live {
    get: Get,
    page_size: u32,
    /// By path. Lists stay, since a handler may ask for the same one on every call.
    lists: RefCell<HashMap<String, Answer>>,
    gets: RefCell<HashMap<String, Answer>>,
    remembered: Cell<usize>,
    pub(super) secrecy: Secrecy,
}

/// Whether the project's server has been given a Secret, so that anything it says may quote one.
#[derive(Clone, Default)]
pub(super) struct Secrecy(Arc<AtomicBool>);

impl Secrecy {
    /// Call it before the server gets what `read` finds.
    pub fn note(&self, read: &Read) {
        if read.api_version == "v1" && read.plural == "secrets" {
            self.0.store(true, SeqCst);
        }
    }

    pub fn is_needed(&self) -> bool {
        self.0.load(SeqCst)
    }
}

/// A list, from start to end, with one page in memory at a time.
pub(super) struct Listing<'a> {
    live: &'a Live,
    path: String,
    /// For the next page. Empty at the start, and none at the end.
    token: Option<String>,
    /// The place of the last object given.
    last: String,
    /// After a restart, what has been given already.
    given_until: String,
    /// How many objects follow the last page, if the API server says.
    pub remaining: u64,
}

/// What the API server orders a list by.
fn place(object: &Value) -> String {
    let [namespace, name] = ["namespace", "name"].map(|it| text(&object["metadata"][it]));
    format!("{namespace}/{name}")
}

fn entry(read: &Read, object: &Value) -> (Key, String) {
    let [namespace, name] = ["namespace", "name"].map(|it| text(&object["metadata"][it]));
    let group = split_api_version(&read.api_version).0;
    let key = Key::of(group, &read.plural, namespace, name);
    (key, object.to_string())
}

impl Live {
    /// `get` gives the body at a path, or fails in kubectl's words.
    pub fn new(page_size: u32, get: impl Fn(&str) -> Result<String> + 'static) -> Self {
        Self {
            get: Box::new(get),
            page_size,
            lists: RefCell::default(),
            gets: RefCell::default(),
            remembered: Cell::new(0),
            secrecy: Secrecy::default(),
        }
    }

    pub(super) fn json(&self, path: &str) -> Result<Value> {
        Ok(serde_json::from_str(&(self.get)(path)?)?)
    }

    pub(super) fn list(&self, read: &Read) -> Listing<'_> {
        Listing {
            live: self,
            path: read.to_string(),
            token: Some(String::new()),
            last: String::new(),
            given_until: String::new(),
            remaining: 0,
        }
    }

    /// What `read` finds, from memory if it was asked before.
    pub(super) fn read(&self, read: &Read) -> Answer {
        let is_list = read.name.is_none();
        let (path, known) = (
            read.to_string(),
            if is_list { &self.lists } else { &self.gets },
        );
        if let Some(answer) = known.borrow().get(&path) {
            return answer.clone();
        }
        let answer = self.fetch(read).map_err(|error| format!("{error:#}"));
        if is_list {
            known.borrow_mut().insert(path, answer.clone());
        } else {
            self.remember(path, answer.clone());
        }
        answer
    }

    /// Saves a later get of `object`, which `list` found.
    pub(super) fn keep(&self, list: &Read, object: &Value) {
        let (key, json) = entry(list, object);
        let get = Read {
            namespace: Some(key.namespace().to_owned()).filter(|it| !it.is_empty()),
            name: Some(key.name().into()),
            ..list.clone()
        };
        self.remember(get.to_string(), Ok([(key, json)].into()));
    }

    fn remember(&self, path: String, answer: Answer) {
        let objects = answer.iter().flat_map(|found| found.iter());
        let size = path.len() + objects.map(|(_, json)| json.len()).sum::<usize>();
        if self.remembered.get() + size > MAX_REMEMBERED {
            self.gets.borrow_mut().clear();
            self.remembered.set(0);
        }
        self.remembered.set(self.remembered.get() + size);
        self.gets.borrow_mut().insert(path, answer);
    }

    fn fetch(&self, read: &Read) -> Result<Rc<[(Key, String)]>> {
        let mut found = Vec::new();
        match &read.name {
            None => {
                for page in self.list(read) {
                    found.extend(page?.iter().map(|object| entry(read, object)));
                }
            }
            // Anyone can write such a name in `ownerReferences`, and it would lead to another path.
            Some(name) if name.is_empty() || name.contains(['/', '?', '#']) => {}
            Some(_) => match self.json(&read.to_string()) {
                Ok(object) => found.push(entry(read, &object)),
                Err(error) if error.to_string().contains("(NotFound)") => {}
                Err(error) => return Err(error),
            },
        }
        Ok(found.into())
    }
}

impl Listing<'_> {
    fn page(&mut self, token: &str) -> Result<Vec<Value>> {
        let query = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("limit", &self.live.page_size.to_string())
            .append_pair("continue", token)
            .finish();
        let mut page = match self.live.json(&format!("{}?{query}", self.path)) {
            // A token lasts about five minutes. Skipping to the same place takes much less.
            Err(error)
                if error.to_string().contains("(Expired)") && self.last != self.given_until =>
            {
                self.given_until.clone_from(&self.last);
                return self.page("");
            }
            page => page?,
        };
        let items: Option<Vec<Value>> = match page["items"].take() {
            Value::Array(items) => Some(items),
            other => serde_json::from_value(other)?,
        };
        let mut items = items.unwrap_or_default();
        items.retain(|object| place(object) > self.given_until);
        for object in &mut items {
            // The items of a built-in list do not say what they are.
            object["apiVersion"] = page["apiVersion"].clone();
            if object["kind"].is_null() {
                object["kind"] = text(&page["kind"]).strip_suffix("List").into();
            }
        }
        if let Some(last) = items.last() {
            self.last = place(last);
        }
        let metadata = &page["metadata"];
        self.remaining = metadata["remainingItemCount"].as_u64().unwrap_or(0);
        self.token = Some(text(&metadata["continue"]).to_owned()).filter(|it| !it.is_empty());
        Ok(items)
    }
}

impl Iterator for Listing<'_> {
    type Item = Result<Vec<Value>>;

    fn next(&mut self) -> Option<Self::Item> {
        let token = self.token.take()?;
        Some(self.page(&token))
    }
}

#[cfg(test)]
mod tests {
    use anyhow::ensure;
    use serde_json::json;

    use super::super::world::read_of;
    use super::*;

    /// The names in a list of five Pods, whose token for the third page expires that many `times`.
    fn listed(times: u32) -> Result<String> {
        let times = Cell::new(times);
        let live = Live::new(2, move |path| {
            let start = path.strip_prefix("/api/v1/pods?limit=2&continue=").unwrap();
            let start = start.parse().unwrap_or(0);
            let has_expired = start == 4 && times.replace(times.get().saturating_sub(1)) > 0;
            ensure!(!has_expired, "Error from server (Expired): too old");
            let pod = |name| json!({"metadata": {"namespace": "shop", "name": format!("{name}")}});
            let items: Vec<_> = (start..5).take(2).map(pod).collect();
            let next = (start < 4).then(|| (start + 2).to_string());
            Ok(
                json!({"kind": "PodList", "metadata": {"continue": next}, "items": items})
                    .to_string(),
            )
        });
        let found = live.fetch(&read_of("v1", "pods", None, None))?;
        Ok(found.iter().map(|(key, _)| key.name()).collect())
    }

    #[test]
    fn a_list_that_outlasts_its_token_gives_each_object_once_or_fails() {
        assert_eq!(listed(0).unwrap(), "01234");
        assert_eq!(listed(1).unwrap(), "01234");
        assert!(listed(9).unwrap_err().to_string().contains("too old"));
    }
}
