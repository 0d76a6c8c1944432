//! Trying the objects of an input in order, each against the cluster that the earlier ones left.

mod intake;
mod stored;
mod workloads;

use std::cell::Cell;
use std::collections::{HashMap, HashSet, VecDeque};
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

pub(super) use self::stored::Stored;
use super::apiserver::{Draw, Fault};
use super::chain::Chain;
use super::decision::{Decision, Finding, Given, Verdict};
use super::kinds::Kinds;
use super::manifest::{Key, Manifest, Manifests, mark_stored};
use super::request::{Origin, Request};
use super::review::User;
use super::server::Server;
use super::world::World;
use crate::input::Object;
use crate::model::blueprint::Blueprint;
use crate::model::exemption::OwnNames;
use crate::model::rule::Operation;
use crate::shared::policy::Policy;

/// Each object's own draw, and one for each descendant.
const DRAWS_PER_OBJECT: usize = 3;
const UNRELATED: &str = "no object in --old matches an object in -f; give both the same \
    kind, namespace and name";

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
    /// Existing objects. An object with the same name is tried as an update.
    pub old: Vec<Object>,
    /// What else the cluster holds. Of each kind here, it holds no others.
    pub others: Vec<Object>,
    /// Whether the cluster holds nothing else of any kind.
    pub is_whole_cluster: bool,
}

impl Inputs {
    /// Refuses `old` if it shares no kind and name with `tried`. That needs no project, so it can be
    /// said before a build. [`Trial::start`] compares namespaces too, once it knows each kind's scope.
    pub fn check_names(&self) -> Result<()> {
        let old: HashSet<_> = self.old.iter().map(|it| (it.kind(), it.name())).collect();
        let is_update = |it: &Object| old.contains(&(it.kind(), it.name()));
        ensure!(
            old.is_empty() || self.tried.iter().any(is_update),
            "{UNRELATED}"
        );
        Ok(())
    }
}

/// A project that is built.
pub struct Webhooks<'a> {
    /// What its markers say, as relaxed by the policy.
    pub blueprint: Blueprint,
    /// The names that it is installed under.
    pub own_names: &'a OwnNames,
    /// Its server.
    pub binary: &'a Path,
    /// How its rules are applied.
    pub policy: Policy,
    /// The same, for the server to read.
    pub policy_text: String,
}

/// An object as the API server decodes it, and what is wrong with it.
type Decoded = (Value, Vec<Fault>);

/// A run, which gives one [`Finding`] for each object.
pub struct Trial<'a> {
    kinds: &'a Kinds<'a>,
    shape: &'a Shape,
    manifests: Manifests<'a>,
    chain: Chain<'a>,
    world: World<'a>,
    queue: VecDeque<(Rc<Object>, Draw)>,
    /// The first object of the queue, decoded while the server was busy with the one before.
    decoded_ahead: Rc<Cell<Option<Decoded>>>,
    /// The last manifest of each object that is to be updated.
    earlier: HashMap<Key, Manifest<'a>>,
    repeated: HashSet<Key>,
    /// Whether any webhook would see what a workload's controller creates.
    follows_workloads: bool,
}

impl<'a> Trial<'a> {
    /// Lays out the cluster, and starts the server.
    pub fn start(
        webhooks: &'a Webhooks,
        kinds: &'a Kinds,
        shape: &'a Shape,
        inputs: Inputs,
    ) -> Result<Self> {
        let world = World::new(kinds, inputs.is_whole_cluster);
        Self::start_in(world, webhooks, kinds, shape, inputs)
    }

    fn start_in(
        mut world: World<'a>,
        webhooks: &'a Webhooks,
        kinds: &'a Kinds,
        shape: &'a Shape,
        inputs: Inputs,
    ) -> Result<Self> {
        let mut draws = (0..).step_by(DRAWS_PER_OBJECT).map(Draw);
        let mut manifests = Manifests::new(kinds, shape.namespace.as_deref());
        let mut supplied = |(object, draw): (Object, Draw)| -> Result<_> {
            let source = object.source.clone();
            let manifest = manifests.of(Rc::new(object), draw).context(source)?;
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
        for other in inputs.others.into_iter().zip(&mut draws).map(&mut supplied) {
            let other = other?;
            world.complete(&other.key());
            world.supply(other.key(), other);
        }
        for old in inputs.old.into_iter().zip(&mut draws).map(supplied) {
            let old = old?;
            earlier.insert(old.key(), old.clone());
            world.supply(old.key(), old);
        }

        let (mut seen, mut repeated) = (HashSet::new(), HashSet::new());
        let mut has_update = false;
        let named = queue.iter().filter(|(object, _)| !object.name().is_empty());
        for tried in named.flat_map(|(object, draw)| manifests.of(object.clone(), *draw)) {
            let exists = tried.object.has_uid() || shape.operation > Some(Operation::Create);
            let key = tried.key();
            has_update |= earlier.contains_key(&key);
            if !seen.insert(key.clone()) {
                repeated.insert(key);
            } else if !exists {
                world.expect(key, tried);
            } else if !earlier.contains_key(&key) {
                world.supply(key, tried);
            }
        }
        ensure!(earlier.is_empty() || has_update, "{UNRELATED}");
        drop(seen);

        let server = Server::start(webhooks, &mut world)?;
        let chain = Chain::new(webhooks, server)?;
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
            manifests,
            chain,
            world,
            queue,
            decoded_ahead: Rc::default(),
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
        let decoded = self.decoded_ahead.take();
        self.decode_next_meanwhile();
        let (mut request, given) = match self.request_for(&object, draw, decoded) {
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
        let is_owned = request.origin == Origin::Cluster && self.has_owner_of(&request);
        let descendants = match given {
            Given::Manifest(_) if is_allowed && !is_owned => self.follow(&request)?,
            _ => Vec::new(),
        };
        Ok(Some(Finding {
            object: Ok(object),
            given,
            decision,
            descendants,
        }))
    }

    fn decode_next_meanwhile(&mut self) {
        let next = self.queue.front().filter(|(object, _)| !object.is_review());
        let next = next.and_then(|(object, draw)| self.manifests.of(object.clone(), *draw).ok());
        let slot = self.decoded_ahead.clone();
        self.chain.server.meanwhile = Some(Box::new(move || {
            slot.set(next.map(|manifest| manifest.decoded()));
        }));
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
                self.world.admitted(&key, &request.object)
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
}
