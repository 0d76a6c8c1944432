//! Following a workload to the Pod that its controllers would create.

use std::rc::Rc;

use anyhow::Result;
use serde_json::Value;

use super::Trial;
use crate::input::{labels, text};
use crate::model::rule::Operation;
use crate::simulate::apiserver::{self, Child, Draw};
use crate::simulate::decision::{Decision, Verdict};
use crate::simulate::manifest::Key;
use crate::simulate::request::{Origin, Request};
use crate::simulate::review::{Attributes, User};

impl<'a> Trial<'a> {
    /// Tries what the controllers would create from the workload of `parent`, if it is one.
    pub(super) fn follow(&mut self, parent: &Request<'a>) -> Result<Vec<Decision<'a>>> {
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
        let mut request = Request {
            attributes: Attributes::new(
                &target.resource,
                &parent.attributes.namespace,
                text(&object["metadata"]["name"]),
                Operation::Create,
                &User::controller(service_account),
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
            let entry = self.world.admitted(&key, &request.object);
            self.world.put(request.key(), &target, Some(entry));
            decisions.extend(self.follow(&request)?);
            self.world.put(request.key(), &target, None);
        }
        self.world.put(key, &target, set_aside);
        Ok(decisions)
    }

    /// Whether the input has the Deployment or CronJob that made the workload of `request`.
    pub(super) fn has_owner_of(&self, request: &Request) -> bool {
        let owners = request.object["metadata"]["ownerReferences"].as_array();
        let mut controllers = (owners.into_iter().flatten()).filter(|it| it["controller"] == true);
        controllers.any(|owner| {
            let (group, plural) = match text(&owner["kind"]) {
                "Deployment" => ("apps", "deployments"),
                "CronJob" => ("batch", "cronjobs"),
                _ => return false,
            };
            let (namespace, name) = (&request.attributes.namespace, text(&owner["name"]));
            self.world.holds(&Key::of(group, plural, namespace, name))
        })
    }
}
