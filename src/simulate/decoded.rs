//! What the API server does to an object before any webhook sees it.

use anyhow::{Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::kinds::{Kinds, Target};
use super::protocol::Stored;
use crate::input::{Object, ensure_text_map, text};
use crate::model::exemption::NAMESPACE_NAME_LABEL;
use crate::model::names::Label;
use crate::model::rule::Operation;

/// An object as the API server has it after decoding.
pub(super) struct Decoded {
    pub source: String,
    pub target: Target,
    pub json: Value,
    pub namespace_is_assumed: bool,
}

impl Decoded {
    pub fn new(object: Object, kinds: &Kinds, flag: Option<&Label>) -> Result<Self> {
        let target = kinds.find(&object)?;
        let (source, mut json) = (object.source.clone(), object.json());
        let resource = &target.resource;
        let [name, prefix, own] = ["name", "generateName", "namespace"]
            .map(|field| text(&json["metadata"][field]).to_owned());
        let is_never_stored = resource.operations == [Operation::Create];
        ensure!(
            !name.is_empty() || !prefix.is_empty() || is_never_stored,
            "this {} has no metadata.name; add one, or leave out files that are not manifests",
            resource.kind
        );

        if !resource.namespaced {
            remove_namespace(&mut json);
        } else if own.is_empty() {
            json["metadata"]["namespace"] = flag.map_or("default", |flag| flag).into();
        } else if let Some(flag) = flag.filter(|flag| ***flag != own) {
            bail!("this object is in the namespace {own}, not {flag}; leave -n out");
        }
        if resource.is("", "namespaces") && !name.is_empty() {
            json["metadata"]["labels"][NAMESPACE_NAME_LABEL] = name.into();
        }
        if resource.is("", "secrets") {
            encode_string_data(&mut json)?;
        }
        Ok(Self {
            namespace_is_assumed: resource.namespaced && own.is_empty() && flag.is_none(),
            source,
            target,
            json,
        })
    }

    pub fn stored(&self) -> Stored {
        self.target.stored(&self.json)
    }

    pub fn identity(&self) -> [String; 4] {
        let (resource, metadata) = (&self.target.resource, &self.json["metadata"]);
        [
            &resource.group,
            &*resource.kind,
            text(&metadata["namespace"]),
            text(&metadata["name"]),
        ]
        .map(str::to_owned)
    }
}

pub(super) fn remove_namespace(object: &mut Value) {
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.shift_remove("namespace");
    }
}

/// No webhook ever sees `stringData`: the API server has moved it into `data`.
fn encode_string_data(secret: &mut Value) -> Result<()> {
    ensure_text_map("data", &secret["data"])?;
    ensure_text_map("stringData", &secret["stringData"])?;
    let fields = secret.as_object_mut();
    if let Some(Value::Object(plain)) = fields.and_then(|fields| fields.shift_remove("stringData"))
    {
        for (key, value) in plain {
            secret["data"][key] = BASE64_STANDARD.encode(text(&value)).into();
        }
    }
    Ok(())
}
