//! Trying an object that a real cluster holds. Nothing of it is kept.

use std::rc::Rc;

use anyhow::Result;
use serde_json::Value;

use super::{Inputs, Shape, Trial, Webhooks};
use crate::input::text;
use crate::model::rule::Operation;
use crate::simulate::apiserver::{self, Draw};
use crate::simulate::decision::Decision;
use crate::simulate::kinds::{Kinds, Target};
use crate::simulate::live::Live;
use crate::simulate::request::{Origin, Request};
use crate::simulate::review::{Attributes, User};
use crate::simulate::world::World;

/// An object of the cluster.
pub(in crate::simulate) struct Stored<'a> {
    pub target: Rc<Target<'a>>,
    /// Decoded.
    pub object: Value,
    /// Who writes it.
    pub user: User,
}

impl<'a> Stored<'a> {
    fn request(&self, operation: Operation) -> Request<'a> {
        let [namespace, name] = ["namespace", "name"].map(|it| text(&self.object["metadata"][it]));
        let old = (operation == Operation::Update).then_some(&self.object);
        let mut object = self.object.clone();
        apiserver::before_mutation(&mut object, old);
        let resource = &self.target.resource;
        Request {
            attributes: Attributes::new(resource, namespace, name, operation, &self.user),
            target: self.target.clone(),
            object,
            old_object: old.cloned().unwrap_or_default(),
            origin: Origin::Cluster,
            draw: Draw(0),
            shares_labels: false,
            gap: None,
            assumption: None,
        }
    }
}

impl<'a> Trial<'a> {
    /// Starts the server, whose reads go to `live`.
    pub(in crate::simulate) fn on(
        live: &'a Live,
        webhooks: &'a Webhooks,
        kinds: &'a Kinds,
        shape: &'a Shape,
    ) -> Result<Self> {
        let inputs = Inputs {
            tried: Vec::new(),
            old: Vec::new(),
            others: Vec::new(),
            is_whole_cluster: true,
        };
        Self::start_in(World::over(live, kinds), webhooks, kinds, shape, inputs)
    }

    /// Whether any webhook would see what a workload's controller creates.
    pub(in crate::simulate) fn follows_workloads(&self) -> bool {
        self.follows_workloads
    }

    /// As if it were created now.
    pub(in crate::simulate) fn recreate(&mut self, stored: &Stored<'a>) -> Result<Decision<'a>> {
        let mut request = stored.request(Operation::Create);
        let key = request.key();
        (self.world).without(&key, &stored.target, &stored.object, |world| {
            self.chain.admit(&mut request, world)
        })
    }

    /// An update that changes nothing.
    pub(in crate::simulate) fn touch(&mut self, stored: &Stored<'a>) -> Result<Decision<'a>> {
        (self.chain).admit(&mut stored.request(Operation::Update), &mut self.world)
    }

    /// What its controller would create next, down to the Pod.
    pub(in crate::simulate) fn renew(&mut self, stored: &Stored<'a>) -> Result<Vec<Decision<'a>>> {
        self.follow(&stored.request(Operation::Update))
    }
}
