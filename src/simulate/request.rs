//! From an object and the flags to the request that the API server would put to admission.

use std::collections::HashMap;
use std::fmt;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::{Value, json};

use super::decoded::{Decoded, remove_namespace};
use super::kinds::{Kinds, Target};
use super::protocol::Stored;
use crate::input::{Object, text};
use crate::model::catalogue::{BUILT_IN, Resource};
use crate::model::exemption::NAMESPACE_NAME_LABEL;
use crate::model::names::Label;
use crate::model::rule::Operation;

/// The same in every run, so that output can be compared.
const UID: &str = "00000000-0000-4000-8000-000000000000";
const SUFFIX_LENGTH: usize = 5;
const LONGEST_NAME_PREFIX: usize = 63 - SUFFIX_LENGTH;

/// Who makes a request.
#[derive(Serialize)]
pub struct User {
    username: String,
    groups: Vec<String>,
}

impl User {
    /// A user in `groups`, and in those that the API server adds when it impersonates.
    pub fn new(username: String, mut groups: Vec<String>) -> Self {
        let account = username.strip_prefix("system:serviceaccount:");
        if let Some((namespace, _)) = account.and_then(|account| account.split_once(':'))
            && groups.is_empty()
        {
            groups.push("system:serviceaccounts".into());
            groups.push(format!("system:serviceaccounts:{namespace}"));
        }
        let implied = ["system:authenticated", "system:unauthenticated"];
        if !groups.iter().any(|group| implied.contains(&group.as_str())) {
            groups.push(implied[usize::from(username == "system:anonymous")].into());
        }
        Self { username, groups }
    }
}

/// What the flags say about every request.
pub struct Shape {
    /// By default, UPDATE for an object that has an old one, and CREATE for any other.
    pub operation: Option<Operation>,
    /// The namespace of objects that name none.
    pub namespace: Option<Label>,
    /// Who asks.
    pub user: User,
}

/// One request on its way through admission.
pub struct Request {
    /// Where its object was read.
    pub source: String,
    /// What it is for.
    pub target: Target,
    /// What it does.
    pub operation: Operation,
    /// The AdmissionReview that webhooks get.
    review: Value,
    /// Whether neither the object nor a flag named the namespace.
    namespace_is_assumed: bool,
    /// Whether its object is as a cluster gave it, and so stays there whatever the verdict.
    pub is_from_cluster: bool,
    /// How many requests come before it, which sets its generated name apart.
    position: usize,
}

/// A request for each of `objects`, and the rest as a cluster would hold them.
pub fn requests(
    objects: Vec<Object>,
    old: Vec<Object>,
    others: Vec<Object>,
    kinds: &Kinds,
    shape: &Shape,
) -> Result<(Vec<Request>, Vec<Stored>)> {
    let decode = |object: Object| {
        let source = object.source.clone();
        Decoded::new(object, kinds, shape.namespace.as_ref()).context(source)
    };
    let old = old.into_iter().map(decode).collect::<Result<Vec<_>>>()?;
    let old_by_identity: HashMap<_, _> = old.iter().map(|old| (old.identity(), old)).collect();
    let others = others
        .into_iter()
        .map(|object| Ok(decode(object)?.stored()));
    let mut stored = others.collect::<Result<Vec<_>>>()?;
    stored.extend(old.iter().map(Decoded::stored));
    let mut uses_old = false;
    let mut requests = Vec::new();
    for object in objects {
        let source = object.source.clone();
        let request = if object.is_review() {
            Request::replaying(object)
        } else {
            let new = decode(object)?;
            let before = old_by_identity.get(&new.identity()).copied();
            uses_old |= before.is_some();
            Request::new(new, before, shape)
        };
        requests.push(Request {
            position: requests.len(),
            ..request.context(source)?
        });
    }
    ensure!(
        uses_old || old.is_empty(),
        "no object in --old is an earlier form of one in -f; give both the same kind, namespace \
         and name"
    );
    Ok((requests, stored))
}

impl Request {
    fn new(new: Decoded, old: Option<&Decoded>, shape: &Shape) -> Result<Self> {
        let resource = &new.target.resource;
        if let Some(old) = old {
            ensure!(
                old.target.resource.version == resource.version,
                "its old object ({}) is at another version; give both as {}",
                old.source,
                resource.object_api_version
            );
        }
        let name = text(&new.json["metadata"]["name"]).to_owned();
        let namespace = if resource.is("", "namespaces") {
            name.clone()
        } else {
            text(&new.json["metadata"]["namespace"]).to_owned()
        };
        let is_from_cluster = old.is_none() && !new.json["metadata"]["uid"].is_null();
        let old = old.map(|old| old.json.clone());
        let (operation, options, object, old) = match (shape.operation, old) {
            (Some(Operation::Delete), _) => {
                (Operation::Delete, "DeleteOptions", None, Some(new.json))
            }
            (Some(Operation::Update), old) | (None, old @ Some(_)) => {
                let old = old.unwrap_or_else(|| new.json.clone());
                (
                    Operation::Update,
                    "UpdateOptions",
                    Some(new.json),
                    Some(old),
                )
            }
            _ => (Operation::Create, "CreateOptions", Some(new.json), None),
        };
        ensure!(
            operation == Operation::Create || !name.is_empty(),
            "only a new object can do without a name; set metadata.name"
        );

        let kind =
            json!({"group": resource.group, "version": resource.version, "kind": resource.kind});
        let plural = json!({
            "group": resource.group,
            "version": resource.version,
            "resource": resource.plural,
        });
        let mut review = json!({
            "apiVersion": "admission.k8s.io/v1",
            "kind": "AdmissionReview",
            "request": {
                "uid": UID,
                "kind": kind,
                "resource": plural,
                "requestKind": kind,
                "requestResource": plural,
                "operation": operation, "userInfo": shape.user, "dryRun": false,
                "options": {"apiVersion": "meta.k8s.io/v1", "kind": options},
            },
        });
        for (field, value) in [("name", name), ("namespace", namespace)] {
            if !value.is_empty() {
                review["request"][field] = value.into();
            }
        }
        review["request"]["object"] = object.into();
        review["request"]["oldObject"] = old.into();
        Ok(Self {
            source: new.source,
            target: new.target,
            operation,
            review,
            namespace_is_assumed: new.namespace_is_assumed,
            is_from_cluster,
            position: 0,
        })
    }

    fn replaying(review: Object) -> Result<Self> {
        let request = &review.json()["request"];
        let required = |pointer: &str| {
            let value = request.pointer(pointer).and_then(Value::as_str);
            value.filter(|value| !value.is_empty()).with_context(|| {
                format!(
                    "this AdmissionReview has no request{}; save it as the API server sends it",
                    pointer.replace('/', ".")
                )
            })
        };
        required("/uid")?;
        let (group, plural) = (
            text(&request["resource"]["group"]),
            required("/resource/resource")?,
        );
        let built_in = BUILT_IN.iter().find(|each| each.is(group, plural));
        let mut resource = Resource::custom(
            group.parse()?,
            required("/resource/version")?.parse()?,
            built_in
                .map_or(required("/kind/kind")?, |each| &each.kind)
                .parse()?,
            plural.parse()?,
            built_in.map_or(!text(&request["namespace"]).is_empty(), |each| {
                each.namespaced
            }),
            None,
        );
        resource.subresource = required("/subResource").ok().map(str::to_owned);
        Ok(Self {
            source: review.source.clone(),
            target: Target::known(resource),
            operation: required("/operation")?.parse()?,
            is_from_cluster: false,
            position: 0,
            review: review.json(),
            namespace_is_assumed: false,
        })
    }

    /// The AdmissionReview, with the object as it is now.
    pub fn review(&self) -> &Value {
        &self.review
    }

    /// The new object; null in a deletion.
    pub fn object(&self) -> &Value {
        &self.review["request"]["object"]
    }

    /// The stored object; null in a creation.
    pub fn old_object(&self) -> &Value {
        &self.review["request"]["oldObject"]
    }

    /// Puts `object` in the place of the new object, and gives that back.
    pub fn replace_object(&mut self, object: Value) -> Value {
        std::mem::replace(&mut self.review["request"]["object"], object)
    }

    /// The request as validators get it, if that differs: by then `generateName` has been used.
    pub fn with_generated_name(&self) -> Option<Self> {
        let metadata = &self.object()["metadata"];
        let prefix = text(&metadata["generateName"]);
        if prefix.is_empty() || !text(&metadata["name"]).is_empty() {
            return None;
        }
        let position = self.position;
        let name = format!("{prefix:.LONGEST_NAME_PREFIX$}{position:x>SUFFIX_LENGTH$x}");
        let mut review = self.review.clone();
        let request = &mut review["request"];
        request["name"] = name.as_str().into();
        request["object"]["metadata"]["name"] = name.as_str().into();
        if self.target.resource.is("", "namespaces") {
            request["object"]["metadata"]["labels"][NAMESPACE_NAME_LABEL] = name.into();
        }
        Some(Self {
            source: self.source.clone(),
            target: self.target.clone(),
            review,
            ..*self
        })
    }

    /// The object that the request is about: the new one, or in a deletion the stored one.
    pub fn subject(&self) -> &Value {
        match self.operation {
            Operation::Delete => self.old_object(),
            _ => self.object(),
        }
    }

    /// Whether admitting it changes what the cluster holds.
    pub fn has_effect(&self) -> bool {
        !self.is_from_cluster && self.review["request"]["dryRun"] != true
    }

    /// `object` as a member of this request's collection, unless it can be none.
    pub fn stored(&self, object: &Value) -> Option<Stored> {
        let resource = &self.target.resource;
        let is_member = resource.subresource.is_none() && object["metadata"]["name"].is_string();
        is_member.then(|| self.target.stored(object))
    }

    /// The object's name, or what it will be generated from.
    pub fn name(&self) -> &str {
        let names = [
            &self.review["request"]["name"],
            &self.object()["metadata"]["generateName"],
            &self.old_object()["metadata"]["name"],
        ];
        let mut names = names.into_iter().map(text);
        names.find(|name| !name.is_empty()).unwrap_or_default()
    }

    /// The namespace that the object lives in, if it lives in one.
    pub fn namespace(&self) -> Option<&str> {
        let is_namespaced = self.target.resource.namespaced;
        is_namespaced.then(|| text(&self.review["request"]["namespace"]))
    }

    /// The object to hand on. An assumed namespace is left for kubectl to choose.
    pub fn manifest(&self) -> Value {
        let mut object = self.object().clone();
        if self.namespace_is_assumed {
            remove_namespace(&mut object);
        }
        object
    }
}

impl fmt::Display for Request {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let resource = &self.target.resource;
        write!(formatter, "{} {}", self.operation, resource.kind)?;
        if let Some(subresource) = &resource.subresource {
            write!(formatter, "/{subresource}")?;
        }
        match self.namespace() {
            Some(namespace) => write!(formatter, " {namespace}/{}", self.name()),
            None => write!(formatter, " {}", self.name()),
        }
    }
}
