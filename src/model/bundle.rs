//! Bundles: handlers that match the same requests, registered as one webhook.
//!
//! A *member* keeps its own [`Registration`]. Only [`Blueprint::registered`] puts members together.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::blueprint::{Blueprint, Registration};
use super::exemption::guards_deletion;
use super::image_updates;
use super::names::{Label, shorten};
use super::settings::Settings;
use super::webhook::{Enforcement, FailurePolicy, MatchPolicy, Phase, Webhook};

/// The annotation of a webhook configuration that holds its [`Roster`] as JSON.
pub const ROSTER_ANNOTATION: &str = "kb-rs-bundles";

/// The longest that the API server waits for a webhook.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(30);

/// By the name of each bundle's webhook, its members in call order.
pub type Roster = BTreeMap<String, Vec<Member>>;

/// A handler in a bundle, as it would be registered alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    /// Its webhook's name.
    pub name: String,
    /// The path that the server answers on for it alone.
    pub path: String,
}

/// A bundle's names. Mutators and validators with the same label are two bundles.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bundle {
    /// What the markers call it.
    pub label: Label,
    /// Its webhook's name.
    pub name: String,
    /// The path that the API server calls.
    pub path: String,
}

impl Bundle {
    /// The bundle that `+kb-rs:bundle=<label>` gives a handler.
    pub fn new(phase: Phase, label: &Label, settings: &Settings) -> Self {
        let slug = format!("{}-bundle-{label}", phase.verb());
        let suffix = format!(".{}.{}", settings.project_name, settings.domain);
        Self {
            label: label.clone(),
            name: shorten(&slug, 253 - suffix.len(), '-') + &suffix,
            path: format!("/{slug}"),
        }
    }
}

/// What one registration says for all its members: each marker's key, with its values.
type Terms = Vec<(&'static str, BTreeSet<String>)>;

fn set_of<T: ToString>(values: impl IntoIterator<Item = T>) -> BTreeSet<String> {
    values.into_iter().map(|it| it.to_string()).collect()
}

impl Registration {
    /// Whether both are members of one bundle.
    pub fn is_bundled_with(&self, other: &Self) -> bool {
        self.bundle.is_some() && self.bundle == other.bundle
    }

    /// The key of something that keeps the two from sharing a registration.
    pub fn difference_from(&self, other: &Self) -> Option<&'static str> {
        let policies = [self, other].map(Self::enforced_failure_policy);
        let mut pairs = self.terms().into_iter().zip(other.terms());
        let differing = pairs.find(|(ours, theirs)| ours != theirs);
        // A handler for all workloads has several markers, so no one key shows what differs.
        let cause = (self.workloads != other.workloads).then_some("+kb-rs:workloads");
        (differing.map(|((key, _), _)| cause.unwrap_or(key)))
            .or(matches!(policies, [Some(a), Some(b)] if a != b).then_some("failurePolicy"))
    }

    /// A handler that only warns never fails a call, so any failure policy suits it.
    fn enforced_failure_policy(&self) -> Option<FailurePolicy> {
        (self.webhook.failure_policy).filter(|_| self.enforcement == Enforcement::Deny)
    }

    fn terms(&self) -> Terms {
        let Webhook {
            name: _,
            admission_review_versions,
            client_config,
            failure_policy: _,
            match_conditions,
            match_policy,
            namespace_selector,
            object_selector,
            reinvocation_policy: _,
            rules,
            side_effects,
            timeout_seconds: _,
        } = &self.webhook;
        let mut requests = BTreeSet::new();
        for rule in rules {
            for (group, version) in pairs(&rule.api_groups, &rule.api_versions) {
                let each = pairs(&rule.resources, &rule.operations);
                requests.extend(each.map(|it| format!("{:?}", (group, version, it, rule.scope))));
            }
        }
        let (rules, service) = (|| rules.iter(), &client_config.service);
        let conditions = match_conditions.iter().map(|it| &it.expression);
        let exempt = self.exemption.namespaces.iter().map(|it| &**it);
        #[rustfmt::skip]
        let terms = vec![
            ("groups", set_of(rules().flat_map(|it| &it.api_groups))),
            ("versions", set_of(rules().flat_map(|it| &it.api_versions))),
            ("resources", set_of(rules().flat_map(|it| &it.resources))),
            ("verbs", set_of(rules().flat_map(|it| &it.operations))),
            ("rules", requests),
            ("rules", set_of([guards_deletion(&self.webhook.rules)])),
            ("matchPolicy", set_of([match_policy.unwrap_or(MatchPolicy::Equivalent)])),
            ("sideEffects", set_of(side_effects)),
            ("timeoutSeconds", set_of([self.webhook.timeout().as_secs()])),
            ("reinvocationPolicy", set_of([self.webhook.is_reinvoked()])),
            ("admissionReviewVersions", set_of(admission_review_versions)),
            ("serviceName", set_of(service.iter().map(|it| &it.name))),
            ("serviceNamespace", set_of(service.iter().map(|it| &it.namespace))),
            ("servicePort", set_of(service.iter().map(|it| it.port.unwrap_or(443)))),
            ("caBundle", set_of(&client_config.ca_bundle)),
            ("+kb-rs:namespaceSelector", set_of(namespace_selector)),
            ("+kb-rs:objectSelector", set_of(object_selector)),
            ("+kb-rs:matchCondition", set_of(conditions)),
            ("+kb-rs:exempt", set_of(exempt.chain(self.exemption.own.then_some("self")))),
            (image_updates::MARKER, set_of([self.image_updates])),
            ("+kb-rs:workloads", set_of(&self.rules()[self.webhook.rules.len()..])),
        ];
        terms
    }
}

fn pairs<'a, A, B>(left: &'a [A], right: &'a [B]) -> impl Iterator<Item = (&'a A, &'a B)> {
    (left.iter()).flat_map(move |a| right.iter().map(move |b| (a, b)))
}

/// The most turns that a mutator gets in one call to its bundle.
pub fn rounds(member: &Webhook) -> u32 {
    1 + u32::from(member.is_reinvoked())
}

/// How long each turn may take in a bundle of `count` mutators like `member`. Together they get as
/// long as they would apart, if the API server can wait that long.
pub fn time_for_a_turn(member: &Webhook, count: usize) -> Duration {
    time_for_all_turns(member, count) / (count as u32 * rounds(member))
}

fn time_for_all_turns(member: &Webhook, count: usize) -> Duration {
    (member.timeout() * count as u32 * rounds(member)).min(LONGEST_TIMEOUT)
}

/// Whether the webhook of these `members` lets a request through when a call fails.
pub fn fails_open(members: &[Registration]) -> bool {
    members.iter().all(|it| it.webhook.fails_open())
}

/// A mutator among `all` that by its name runs between two of `members`, and may see their requests.
pub fn interloper<'a>(
    members: &[&Registration],
    all: impl IntoIterator<Item = &'a Registration>,
) -> Option<&'a Registration> {
    let names = || members.iter().map(|it| &it.webhook.name);
    let (first, last, ours) = (names().min()?, names().max()?, members[0]);
    all.into_iter().find(|other| {
        let name = &other.webhook.name;
        [ours.phase, other.phase] == [Phase::Mutating; 2]
            && (first..last).contains(&name)
            && names().all(|it| it != name)
            && pairs(&ours.rules(), &other.rules()).any(|(a, b)| a.overlaps(b, false))
    })
}

/// Sorts by phase and name, except that a bundle's members follow the first of them.
pub fn sort_in_call_order(registrations: &mut [Registration]) {
    registrations.sort_by(|a, b| a.webhook.name.cmp(&b.webhook.name));
    let mut firsts = HashMap::new();
    for each in registrations.iter() {
        if let Some(bundle) = &each.bundle {
            (firsts.entry(bundle.path.clone())).or_insert_with(|| each.webhook.name.clone());
        }
    }
    registrations.sort_by_cached_key(|each| {
        let first = each.bundle.as_ref().map(|it| &firsts[&it.path]);
        (each.phase, first.unwrap_or(&each.webhook.name).clone())
    });
}

impl Blueprint {
    /// Each bundle with its members, in call order.
    pub fn bundles(&self) -> impl Iterator<Item = (&Bundle, &[Registration])> {
        (self.registrations.chunk_by(Registration::is_bundled_with))
            .filter_map(|members| Some((members[0].bundle.as_ref()?, members)))
    }

    /// The bundles of one configuration.
    pub fn roster(&self, phase: Phase) -> Roster {
        let member = |each: &Registration| Member {
            name: each.webhook.name.clone(),
            path: each.path.clone(),
        };
        (self.bundles().filter(|(_, all)| all[0].phase == phase))
            .map(|(bundle, all)| (bundle.name.clone(), all.iter().map(member).collect()))
            .collect()
    }

    /// `/bundle+/member` for each member. A replica that is given these stays unready if its image
    /// lacks one. Otherwise it would answer for the bundle, and skip that member's rule.
    pub fn memberships(&self) -> String {
        let members = self.registrations.iter();
        let pairs =
            members.filter_map(|it| Some(format!("{}+{}", it.bundle.as_ref()?.path, it.path)));
        Vec::from_iter(pairs).join(" ")
    }

    /// What the API server is told, in call order: each lone webhook, and one for each bundle.
    pub fn registered(&self) -> Vec<Registration> {
        let as_one = |members: &[Registration]| {
            let mut one = members[0].clone();
            let Some(Bundle { name, path, .. }) = one.bundle.take() else {
                return one;
            };
            let webhook = &mut one.webhook;
            webhook.name = name;
            if let Some(service) = &mut webhook.client_config.service {
                service.path = Some(path.clone());
            }
            if !fails_open(members) {
                webhook.failure_policy = Some(FailurePolicy::Fail);
            }
            if one.phase == Phase::Mutating {
                let timeout = time_for_all_turns(webhook, members.len());
                webhook.timeout_seconds = Some(timeout.as_secs() as i32);
            }
            Registration { path, ..one }
        };
        (self.registrations.chunk_by(Registration::is_bundled_with))
            .map(as_one)
            .collect()
    }

    /// Each group of handlers that takes several calls now, and could be one bundle.
    pub fn possible_bundles(&self) -> Vec<Vec<&Registration>> {
        let all = &self.registrations;
        let has_one_webhook =
            |each: &Registration| all.iter().filter(|it| it.handler == each.handler).count() == 1;
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for each in all {
            if each.webhook.client_config.url.is_none() && has_one_webhook(each) {
                let key = (each.phase, each.terms());
                alike.entry(key).or_default().push(each);
            }
        }
        let by_failure_policy = alike.into_values().flat_map(|group| {
            let is_open =
                |it: &Registration| it.enforced_failure_policy() == Some(FailurePolicy::Ignore);
            let (open, rest): (Vec<_>, Vec<_>) = (group.iter().copied()).partition(|each| {
                is_open(each)
                    || group
                        .iter()
                        .any(|it| is_open(it) && it.is_bundled_with(each))
            });
            if rest.iter().all(|it| it.webhook.fails_open()) {
                vec![group]
            } else {
                vec![rest, open]
            }
        });
        by_failure_policy
            .filter(|group| group.windows(2).any(|it| !it[0].is_bundled_with(it[1])))
            .filter(|group| interloper(group, all).is_none())
            .collect()
    }
}
