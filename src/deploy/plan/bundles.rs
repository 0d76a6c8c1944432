//! Taking a bundle apart before a rollout, so that a handler which leaves it is called throughout.
//!
//! Every replica serves each member at the member's own path too.

use serde_json::Value;

use crate::deploy::objects::{items, members_of};
use crate::model::names::shorten;

/// Starts the name of a webhook that stands in for a member during a deploy. Under the member's
/// own name, it would keep any field that the new release leaves out.
pub(super) const STAND_IN: &str = "unbundled.";

/// The webhooks of `live`, with stand-ins in place of each bundle that loses a member to another
/// webhook. `is_moving` tells that of a member's name and path, given its bundle.
pub(super) fn taken_apart(
    live: &Value,
    is_moving: impl Fn(&Value, &str, &str) -> bool,
) -> Vec<Value> {
    let mut webhooks = Vec::new();
    for webhook in items(&live["webhooks"]) {
        let members = members_of(live, webhook);
        if !(members.iter()).any(|it| is_moving(webhook, &it.name, &it.path)) {
            webhooks.push(webhook.clone());
            continue;
        }
        webhooks.extend(members.into_iter().map(|member| {
            let mut alone = webhook.clone();
            alone["name"] = shorten(&format!("{STAND_IN}{}", member.name), 253, '-').into();
            alone["clientConfig"]["service"]["path"] = member.path.into();
            alone
        }));
    }
    webhooks
}
