//! What a project says about a spoke and its hub, before it is checked.

use std::marker::PhantomData;
use std::sync::Arc;

use kube::CustomResourceExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::version::{Definition, Sides};
use crate::json::Text;

/// From the JSON of a value to the JSON of its converted form.
pub(crate) type Rewrite = Arc<dyn Fn(&str) -> anyhow::Result<String> + Send + Sync>;

/// Runs a project's conversion function.
pub(crate) type Declare = Box<dyn FnOnce() -> Declaration + Send + Sync>;

/// How the version `Spoke` of a kind differs from the version `Hub`.
///
/// Each call holds in both directions, and their order does not matter. They work on JSON, so a
/// field that an object lacks stays absent.
///
/// A path is JSON field names joined by dots, as that version spells them. `[]` stands for every
/// item of a list and `*` for every value of a map: `spec.ports[].name`, `spec.pools.*.size`.
/// Paths are checked against the schemas when the server starts.
///
/// ```
/// # use anyhow::Context;
/// # use kb_runtime::conversion::Conversion;
/// # struct V1;
/// # struct V2;
/// pub fn convert(conversion: &mut Conversion<V1, V2>) {
///     conversion.rename("spec.size", "spec.replicas");
///     conversion.convert(
///         "spec.timeout",
///         "spec.timeoutSeconds",
///         |text: String| text.trim_end_matches('s').parse().context("not a number of seconds"),
///         |seconds: u32| Ok(format!("{seconds}s")),
///     );
///     conversion.keep("spec.color");
/// }
/// ```
pub struct Conversion<Spoke, Hub> {
    rules: Rules,
    versions: PhantomData<fn(Spoke, Hub)>,
}

impl<Spoke, Hub> Conversion<Spoke, Hub> {
    /// A field that has another name or place in the hub, and the same value.
    pub fn rename(&mut self, spoke_path: &str, hub_path: &str) -> &mut Self {
        self.pair(spoke_path, hub_path, None)
    }

    /// A field whose value has another type or meaning in the hub.
    ///
    /// The functions are not called for a field that is absent or null, and a result of `None`
    /// leaves the field out. An error fails every read that needs this object in the other
    /// version, so they should accept all that the schema does. Only the part of an error that is
    /// a string literal is reported, since the rest might quote the value.
    pub fn convert<S, H>(
        &mut self,
        spoke_path: &str,
        hub_path: &str,
        to_hub: impl Fn(S) -> anyhow::Result<H> + Send + Sync + 'static,
        to_spoke: impl Fn(H) -> anyhow::Result<S> + Send + Sync + 'static,
    ) -> &mut Self
    where
        S: DeserializeOwned + Serialize,
        H: DeserializeOwned + Serialize,
    {
        let rewrites = Sides {
            spoke: rewrite(to_hub),
            hub: rewrite(to_spoke),
        };
        self.pair(spoke_path, hub_path, Some(rewrites))
    }

    /// A field that only one of the two versions has. In the other it travels in annotations.
    ///
    /// Inside a list, a value returns to the item with the same list-map keys, or else the same
    /// `name`. To tell items apart by other fields write `spec.ports[port,protocol].note`, and by
    /// position, `spec.ports[#].note`.
    pub fn keep(&mut self, path: &str) -> &mut Self {
        self.single(path, Fate::Kept)
    }

    /// Like [`keep`](Self::keep), for a field of `status`. Whoever may write the object's
    /// annotations can then set that field, with no permission on the status subresource.
    pub fn keep_forgeable(&mut self, path: &str) -> &mut Self {
        self.single(path, Fate::KeptThoughForgeable)
    }

    /// A field that only one of the two versions has, and that may be lost on the way to the other.
    pub fn discard(&mut self, path: &str) -> &mut Self {
        self.single(path, Fate::Discarded)
    }

    /// A field that was once kept, and that no version has any more. Its annotations are removed.
    /// Otherwise they look like those of a newer server, and stop writes that need converting.
    pub fn retire(&mut self, path: &str) -> &mut Self {
        self.rules.retired.push(path.to_owned());
        self
    }

    /// Edits the whole object, for what the other calls cannot say, such as splitting a field.
    ///
    /// `to_hub` runs after the renames and conversions, and `to_spoke` before them. Any field may
    /// be absent. Of `apiVersion`, `kind` and `metadata`, only labels and annotations can change.
    pub fn edit(
        &mut self,
        to_hub: impl Fn(&mut Value) -> anyhow::Result<()> + Send + Sync + 'static,
        to_spoke: impl Fn(&mut Value) -> anyhow::Result<()> + Send + Sync + 'static,
    ) -> &mut Self {
        self.rules.edits.push(Sides {
            spoke: rewrite(move |mut object| to_hub(&mut object).map(|()| object)),
            hub: rewrite(move |mut object| to_spoke(&mut object).map(|()| object)),
        });
        self
    }

    fn pair(&mut self, spoke: &str, hub: &str, rewrites: Option<Sides<Rewrite>>) -> &mut Self {
        let paths = Sides {
            spoke: spoke.to_owned(),
            hub: hub.to_owned(),
        };
        self.rules.pairs.push((paths, rewrites));
        self
    }

    fn single(&mut self, path: &str, fate: Fate) -> &mut Self {
        self.rules.singles.push((path.to_owned(), fate));
        self
    }
}

fn rewrite<From: DeserializeOwned, To: Serialize>(
    function: impl Fn(From) -> anyhow::Result<To> + Send + Sync + 'static,
) -> Rewrite {
    Arc::new(move |json| {
        let decoded = Text::new(json).decode()?;
        Ok(serde_json::to_string(&function(decoded.value)?)?)
    })
}

/// The calls that were made. Each rewrite is under the side that it converts from.
#[derive(Default)]
pub(super) struct Rules {
    pub(super) pairs: Vec<(Sides<String>, Option<Sides<Rewrite>>)>,
    pub(super) singles: Vec<(String, Fate)>,
    pub(super) edits: Vec<Sides<Rewrite>>,
    pub(super) retired: Vec<String>,
}

/// What becomes of a field that only one version has.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Kept,
    KeptThoughForgeable,
    Discarded,
}

pub(crate) struct Declaration {
    pub(super) definitions: Sides<Definition>,
    pub(super) rules: Rules,
}

pub(crate) fn declare<Spoke: CustomResourceExt, Hub: CustomResourceExt>(
    function: impl FnOnce(&mut Conversion<Spoke, Hub>),
) -> Declaration {
    let mut conversion = Conversion {
        rules: Rules::default(),
        versions: PhantomData,
    };
    function(&mut conversion);
    Declaration {
        definitions: Sides {
            spoke: Definition::of::<Spoke>(),
            hub: Definition::of::<Hub>(),
        },
        rules: conversion.rules,
    }
}
