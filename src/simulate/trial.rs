//! Trying the objects of an input in order, each against the cluster that the earlier ones left.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::apiserver::{self, Child, Draw};
use super::chain::Chain;
use super::decision::{Decision, Finding, Given, Subject, Verdict};
use super::kinds::Kinds;
use super::manifest::{Key, Manifest, mark_stored};
use super::merge::{self, Lists};
use super::request::{Origin, Request};
use super::review::{Attributes, User};
use super::server::Server;
use super::world::{Entry, World};
use crate::input::{Object, labels, text};
use crate::model::blueprint::Blueprint;
use crate::model::catalogue::is_built_in;
use crate::model::exemption::OwnNames;
use crate::model::rule::Operation;

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// Each object's own draw, and one for each descendant.
const DRAWS_PER_OBJECT: usize = 3;

/// What the flags say about every request.
pub struct Shape {
    /// By default, UPDATE for an object that has an earlier form, and CREATE for any other.
    pub operation: Option<Operation>,
    /// The namespace of objects that name none.
    pub namespace: Option<String>,
    /// Who asks.
    pub user: User,
}

/// The objects of one run.
pub struct Inputs {
    /// Those to try.
    pub tried: Vec<Object>,
    /// Stored objects, which those of the same name update.
    pub old: Vec<Object>,
    /// What else the cluster holds. Of each kind here, it holds no others.
    pub others: Vec<Object>,
    /// Whether the cluster holds nothing else of any kind.
    pub is_whole_cluster: bool,
}

/// A project that is built.
pub struct Webhooks<'a> {
    /// What its markers say.
    pub blueprint: &'a Blueprint,
    /// The names that it is installed under.
    pub own_names: &'a OwnNames,
    /// Its server.
    pub binary: &'a Path,
}

/// A run, which gives one [`Finding`] for each object.
pub struct Trial<'a> {
    kinds: &'a Kinds<'a>,
    shape: &'a Shape,
    chain: Chain<'a>,
    world: World<'a>,
    queue: VecDeque<(Rc<Object>, Draw)>,
    /// The last manifest of each object that is to be updated.
    earlier: HashMap<Key, Manifest<'a>>,
    repeated: HashSet<Key>,
    /// Whether any webhook would see what a workload's controller creates.
    follows_workloads: bool,
}

impl<'a> Trial<'a> {
    /// Lays out the cluster, and starts the server.
    pub fn start(
        webhooks: &Webhooks<'a>,
        kinds: &'a Kinds,
        shape: &'a Shape,
        inputs: Inputs,
    ) -> Result<Self> {
        let mut world = World::new(kinds, inputs.is_whole_cluster);
        let mut draws = (0..).step_by(DRAWS_PER_OBJECT).map(Draw);
        let manifest =
            |object, draw| Manifest::new(object, kinds, shape.namespace.as_deref(), draw);
        let supplied = |(object, draw): (Object, Draw)| -> Result<_> {
            let source = object.source.clone();
            let manifest = manifest(Rc::new(object), draw).context(source)?;
            manifest.check()?;
            Ok(manifest)
        };
        // Numbered first, so that what is supplied beside them does not change what they draw.
        let queue: VecDeque<_> = inputs
            .tried
            .into_iter()
            .map(Rc::new)
            .zip(&mut draws)
            .collect();
        let mut earlier = HashMap::new();
        for other in inputs.others.into_iter().zip(&mut draws).map(supplied) {
            let other = other?;
            world.complete(&other.key());
            world.supply(other);
        }
        for old in inputs.old.into_iter().zip(&mut draws).map(supplied) {
            let old = old?;
            earlier.insert(old.key(), old.clone());
            world.supply(old);
        }

        let (mut seen, mut repeated) = (HashSet::new(), HashSet::new());
        let named = queue.iter().filter(|(object, _)| !object.name().is_empty());
        for tried in named.flat_map(|(object, draw)| manifest(object.clone(), *draw)) {
            let exists = tried.object.has_uid() || shape.operation > Some(Operation::Create);
            if !seen.insert(tried.key()) {
                repeated.insert(tried.key());
            } else if !exists {
                world.expect(tried);
            } else if !earlier.contains_key(&tried.key()) {
                world.supply(tried);
            }
        }
        ensure!(
            earlier.is_empty() || earlier.keys().any(|key| seen.contains(key)),
            "no object in --old is an earlier form of one in -f; give both the same kind, \
             namespace and name"
        );
        drop(seen);

        let server = Server::start(webhooks.binary, &webhooks.own_names.namespace, &mut world)?;
        let chain = Chain::new(webhooks.blueprint, webhooks.own_names, server)?;
        let created = [
            ("v1", "Pod"),
            ("apps/v1", "ReplicaSet"),
            ("batch/v1", "Job"),
        ];
        let follows_workloads = (created.into_iter())
            .flat_map(|(api_version, kind)| kinds.find(api_version, kind, true))
            .any(|target| chain.sees_new(&target.resource));
        Ok(Self {
            kinds,
            shape,
            chain,
            world,
            queue,
            earlier,
            repeated,
            follows_workloads,
        })
    }

    /// Tries the next object, if there is one.
    pub fn try_next(&mut self) -> Result<Option<Finding<'a>>> {
        let Some((object, draw)) = self.queue.pop_front() else {
            return Ok(None);
        };
        let (mut request, given) = match self.request_for(&object, draw) {
            Ok(both) => both,
            Err(faults) => return Ok(Some(self.invalid(&object, faults))),
        };
        let decision = self.admit(&mut request)?;
        let is_allowed = decision.verdict() == Verdict::Allowed;
        if let Given::Manifest(manifest) = &given
            && (is_allowed || request.origin == Origin::Cluster)
            && self.repeated.contains(&manifest.key())
        {
            self.earlier.insert(manifest.key(), manifest.clone());
        }
        // In a dump, a ReplicaSet's Pods are shown under the Deployment that owns it.
        let is_owned = request.origin == Origin::Cluster && has_workload_owner(&request.object);
        let descendants = match given {
            Given::Manifest(_) if is_allowed && !is_owned => self.follow(&request)?,
            _ => Vec::new(),
        };
        Ok(Some(Finding {
            source: object.source.clone(),
            given,
            decision,
            descendants,
        }))
    }

    fn invalid(&self, object: &Object, faults: Vec<String>) -> Finding<'a> {
        let subject = Subject {
            operation: self.shape.operation.unwrap_or(Operation::Create),
            api_version: object.api_version().into(),
            kind: object.kind().into(),
            subresource: None,
            namespace: Some(object.namespace().to_owned()).filter(|it| !it.is_empty()),
            name: object.name().into(),
        };
        Finding {
            source: object.source.clone(),
            given: Given::Nothing,
            decision: Decision {
                faults,
                ..Decision::new(subject)
            },
            descendants: Vec::new(),
        }
    }

    /// The request that `object` leads to, or why it gets no further than decoding.
    fn request_for(
        &mut self,
        object: &Rc<Object>,
        draw: Draw,
    ) -> Result<(Request<'a>, Given<'a>), Vec<String>> {
        let fault_at = |field, fault: String| vec![format!("{}: {fault}", object.place(field))];
        if object.is_review() {
            let request = Request::replaying(object.json())
                .map_err(|error| fault_at("request", format!("{error:#}")))?;
            let given = Given::Json(request.object.clone());
            return Ok((request, given));
        }
        let manifest = Manifest::new(
            object.clone(),
            self.kinds,
            self.shape.namespace.as_deref(),
            draw,
        )
        .map_err(|error| fault_at("kind", format!("{error:#}")))?;
        let key = manifest.key();
        self.world.begin(&key);
        let (new, faults) = manifest.decoded();
        if !faults.is_empty() {
            let each = faults.iter();
            return Err(each
                .flat_map(|it| fault_at(&it.path, it.to_string()))
                .collect());
        }

        let resource = &manifest.target.resource;
        let earlier = self.earlier.get(&key);
        let operation = (self.shape.operation)
            .unwrap_or_else(|| earlier.map_or(Operation::Create, |_| Operation::Update));
        let needs_no_name = resource.operations == [Operation::Create]
            || (operation == Operation::Create && new["metadata"]["generateName"].is_string());
        if key.name.is_empty() && !needs_no_name {
            return Err(fault_at(
                "metadata",
                "metadata.name is not set; add it".into(),
            ));
        }

        let stored =
            || (self.world.stored(&key)).unwrap_or_else(|| manifest.as_stored(&self.world));
        let (mut new, old) = match operation {
            Operation::Delete => (Value::Null, manifest.as_stored(&self.world)),
            Operation::Update => {
                let old = stored();
                (updated(&old, earlier.unwrap_or(&manifest), &manifest), old)
            }
            _ => (new, Value::Null),
        };
        if !new.is_null() {
            apiserver::before_mutation(&mut new, Some(&old).filter(|old| !old.is_null()));
        }
        let is_from_cluster = object.has_uid() && earlier.is_none();
        let request = Request {
            attributes: Attributes::new(
                resource,
                &key.namespace,
                &key.name,
                operation,
                &self.shape.user,
            ),
            shares_labels: manifest.shares_labels(),
            gap: self.gap(&manifest, &old),
            target: manifest.target.clone(),
            object: new,
            old_object: old,
            origin: if is_from_cluster {
                Origin::Cluster
            } else {
                Origin::Client
            },
            draw,
            assumption: None,
        };
        Ok(match operation {
            Operation::Delete => (request, Given::Nothing),
            _ => (request, Given::Manifest(manifest)),
        })
    }

    /// Why a cluster's webhooks might be sent something else for `manifest`, if they might.
    fn gap(&self, manifest: &Manifest, old: &Value) -> Option<String> {
        let (object, old_version) = (&manifest.object, text(&old["apiVersion"]));
        if manifest.target.lacks_crd() && !object.has_uid() {
            Some(format!(
                "kb-rs does not know the defaults of {}; supply its CustomResourceDefinition with \
                 --with, or save that in config/crd/imported",
                object.kind()
            ))
        } else if !old.is_null() && old_version != object.api_version() {
            Some(format!(
                "the API server would convert the stored object from {old_version}; give both as {}",
                object.api_version()
            ))
        } else if !object.name().is_empty() && self.world.is_in_doubt(&manifest.key()) {
            Some("the verdict on its earlier form is undetermined; settle that first".into())
        } else {
            None
        }
    }

    /// Puts `request` through admission. Later requests see what came of it.
    fn admit(&mut self, request: &mut Request<'a>) -> Result<Decision<'a>> {
        let (key, target) = (request.key(), request.target.clone());
        self.world.begin(&key);
        let is_stored = target.resource.subresource.is_none();
        // A handler must not find the object that it is asked to create.
        let is_new = is_stored && request.operation() == Operation::Create;
        let set_aside = is_new
            .then(|| self.world.put(key.clone(), &target, None))
            .flatten();
        let decision = self.chain.admit(request, &mut self.world)?;

        let has_effect =
            is_stored && request.origin != Origin::Cluster && !request.attributes.dry_run;
        if has_effect && decision.verdict() == Verdict::Allowed {
            let entry = (!request.object.is_null()).then(|| {
                mark_stored(&target, &mut request.object);
                Entry::Admitted(request.object.to_string().into())
            });
            self.world.put(request.key(), &target, entry);
            return Ok(decision);
        }
        if has_effect && decision.verdict() == Verdict::Undetermined {
            self.world.doubt(key.clone());
        }
        if set_aside.is_some() {
            self.world.put(key, &target, set_aside);
        }
        Ok(decision)
    }

    /// Tries what the controllers would create from the workload of `parent`, if it is one.
    fn follow(&mut self, parent: &Request<'a>) -> Result<Vec<Decision<'a>>> {
        let draw = Draw(parent.draw.0 + 1);
        let child = (self.follows_workloads)
            .then(|| apiserver::child_of(&parent.target.resource, &parent.object, draw));
        let Some(Child {
            mut object,
            service_account,
        }) = child.flatten()
        else {
            return Ok(Vec::new());
        };
        let target = self
            .kinds
            .find(text(&object["apiVersion"]), text(&object["kind"]), true)?;
        let shares_labels = labels(&object).is_empty();
        target.decode(&mut object);
        target.apply_defaults(&mut object);
        let user = format!("system:serviceaccount:kube-system:{service_account}");
        let mut request = Request {
            attributes: Attributes::new(
                &target.resource,
                &parent.attributes.namespace,
                text(&object["metadata"]["name"]),
                Operation::Create,
                &User::new(user, Vec::new()),
            ),
            target: Rc::new(target),
            object,
            old_object: Value::Null,
            origin: Origin::Client,
            draw,
            shares_labels,
            gap: None,
            assumption: None,
        };
        let (key, target) = (request.key(), request.target.clone());
        self.world.begin(&key);
        let set_aside = self.world.put(key.clone(), &target, None);
        let mut decisions = vec![self.chain.admit(&mut request, &mut self.world)?];
        if decisions[0].verdict() == Verdict::Allowed && !target.resource.is("", "pods") {
            // A Pod's handler may look its owner up. Later objects do not see it: controllers lag.
            let entry = Entry::Admitted(request.object.to_string().into());
            self.world.put(request.key(), &target, Some(entry));
            decisions.extend(self.follow(&request)?);
            self.world.put(request.key(), &target, None);
        }
        self.world.put(key, &target, set_aside);
        Ok(decisions)
    }
}

/// The `stored` object after `kubectl apply` of `new`, where `earlier` was applied before.
fn updated(stored: &Value, earlier: &Manifest, new: &Manifest) -> Value {
    let noted = text(&stored["metadata"]["annotations"][LAST_APPLIED]);
    // A manifest with a `uid` is an edited copy of the stored object, and so replaces all of it.
    let noted = serde_json::from_str(noted)
        .ok()
        .filter(|_| !new.object.has_uid());
    let lists = if is_built_in(&new.target.resource.group) {
        Lists::MergedByName
    } else {
        Lists::Replaced
    };
    let mut object = stored.clone();
    let earlier = noted.unwrap_or_else(|| earlier.as_sent());
    merge::apply(&earlier, &new.as_sent(), &mut object, lists);
    new.target.decode(&mut object);
    new.target.apply_defaults(&mut object);
    object
}

fn has_workload_owner(object: &Value) -> bool {
    let owners = object["metadata"]["ownerReferences"].as_array();
    (owners.into_iter().flatten())
        .any(|it| it["controller"] == true && matches!(text(&it["kind"]), "Deployment" | "CronJob"))
}
