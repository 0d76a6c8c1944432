//! From all the markers on one function to its webhooks.

use super::definitions::{Marker, MarkerKind, VALUE};
use super::diagnostic::{Diagnostic, Report};
use super::modules::Modules;
use super::reach::{self, ObjectType};
use super::{Function, Scanned, cel, validate, webhook};
use crate::model::blueprint::Registration;
use crate::model::bundle::Bundle;
use crate::model::catalogue::built_in;
use crate::model::exemption::{Exemption, OwnNames};
use crate::model::image_updates;
use crate::model::lookup::Known;
use crate::model::names::Label;
use crate::model::rule::{Operation, Rule};
use crate::model::selector::Selector;
use crate::model::settings::{Certs, Settings};
use crate::model::webhook::{Enforcement, FailurePolicy, MatchCondition, Phase, Webhook};

/// What every handler is checked against.
pub struct Context<'a> {
    pub settings: &'a Settings,
    pub known: &'a Known<'a>,
    pub modules: &'a Modules,
    pub own: &'a OwnNames,
}

/// A registration, and the first marker that it came from.
pub struct Marked<'a> {
    pub registration: Registration,
    pub marker: &'a Marker,
}

/// What a handler's `+kb-rs:` markers add to each of its webhooks.
#[derive(Default)]
struct Additions<'a> {
    namespace_selectors: Vec<(Selector, &'a Marker)>,
    object_selectors: Vec<(Selector, &'a Marker)>,
    conditions: Vec<MatchCondition>,
    exemption: Option<Exemption>,
    warn_only: Option<&'a Marker>,
    bundle: Option<Label>,
    /// Whether it may name resources and CEL functions that kb-rs does not know.
    is_unlisted: bool,
}

pub fn read<'a>(
    file: &Scanned,
    function: &Function,
    markers: &[&'a Marker],
    context: &Context,
    report: &mut Report,
) -> Vec<Marked<'a>> {
    let has = |kind| markers.iter().any(|marker| marker.kind == kind);
    if !has(MarkerKind::Webhook) && !file.has_bad_markers {
        let message = format!(
            "`{}` has no `+kubebuilder:webhook` marker for this one to add to; put both above the \
             same function",
            function.name_span.text()
        );
        report.add(Diagnostic::error(&markers[0].name_span, message));
    }
    let additions = Additions::read(markers, report);
    let handler = report
        .keep(context.modules.reach_function(file, function))
        .unwrap_or_default();
    let workloads = has(MarkerKind::Workloads);

    let mut marked = Vec::<Marked>::new();
    for marker in markers
        .iter()
        .filter(|marker| marker.kind == MarkerKind::Webhook)
    {
        let phase = webhook::phase(marker);
        let mut webhook = webhook::read(marker, report);
        let path = validate::webhook(phase, &webhook, marker, report);
        let object = report.keep(object_type(file, function, marker, workloads));
        for rule in webhook
            .rules
            .iter()
            .filter(|rule| validate::is_valid_rule(rule) && !additions.is_unlisted)
        {
            let errors_before = report.error_count();
            reach::check_matches(rule, marker, context.known, report);
            if let Some(object) = object
                .as_ref()
                .filter(|_| report.error_count() == errors_before)
            {
                reach::check_fit(rule, marker, object, context.known, report);
            }
        }
        additions.add_to(phase, &mut webhook, report);

        let without_rules = |webhook: &Webhook| Webhook {
            rules: Vec::new(),
            ..webhook.clone()
        };
        let twin = marked
            .iter_mut()
            .map(|other| &mut other.registration)
            .find(|other| {
                other.phase == phase && without_rules(&other.webhook) == without_rules(&webhook)
            });
        match (twin, path) {
            (Some(twin), _) => twin.webhook.rules.extend(webhook.rules),
            (None, Some(path)) => {
                let enforcement = if additions.warn_only.is_some() {
                    Enforcement::Warn
                } else {
                    Enforcement::Deny
                };
                let (handler, place, exemption) =
                    (handler.clone(), marker.span.place(), Exemption::default());
                marked.push(Marked {
                    registration: Registration {
                        phase,
                        webhook,
                        path,
                        handler,
                        place,
                        exemption,
                        enforcement,
                        workloads,
                        image_updates: false,
                        bundle: (additions.bundle.as_ref())
                            .map(|label| Bundle::new(phase, label, context.settings)),
                    },
                    marker,
                });
            }
            (None, None) => {}
        }
    }

    if let Some(marker) = markers
        .iter()
        .find(|it| it.kind == MarkerKind::ImageUpdates)
    {
        add_image_updates(&mut marked, marker, report);
    }
    for Marked {
        registration,
        marker,
    } in &mut marked
    {
        let by_default = || {
            Exemption::default_for(
                &registration.webhook.rules,
                &context.settings.exempt_namespaces,
            )
        };
        registration.exemption = additions.exemption.clone().unwrap_or_else(by_default);
        if context.settings.certs == Certs::CertManager {
            (registration.exemption).spare_certificates(&registration.webhook.rules);
        }
        check_with_exemption(registration, marker, context.own, report);
    }
    marked
}

fn add_image_updates(marked: &mut [Marked], marker: &Marker, report: &mut Report) {
    let Some(&Registration {
        phase, workloads, ..
    }) = marked.first().map(|it| &it.registration)
    else {
        return;
    };
    let rules = marked.iter().flat_map(|it| &it.registration.webhook.rules);
    if !image_updates::suits(phase, workloads, rules) {
        let message = "this marker does nothing here, as it is for a mutator that has `pods` with \
                       the verb `create` and not `update`; remove it";
        return report.add(Diagnostic::warning(&marker.name_span, message));
    }
    for Marked { registration, .. } in marked {
        registration.image_updates =
            image_updates::suits(phase, workloads, registration.webhook.rules.iter());
    }
}

/// What can be judged only once the exemption is known.
fn check_with_exemption(
    registration: &Registration,
    marker: &Marker,
    own: &OwnNames,
    report: &mut Report,
) {
    let (marked, installed) = (&registration.webhook, registration.manifest(own));
    if let Err(error) = validate::condition_list(&installed.match_conditions) {
        report.add(Diagnostic::error(&marker.name_span, error));
    }
    let selects_nothing = |webhook: &Webhook| {
        webhook
            .namespace_selector
            .as_ref()
            .is_some_and(|selector| selector.contradiction().is_some())
    };
    if selects_nothing(&installed) && !selects_nothing(marked) {
        let message = "this webhook selects only namespaces that are exempt from it, so it is never called; add `+kb-rs:exempt=self`";
        report.add(Diagnostic::error(&marker.name_span, message));
    }
    let creates_pods =
        |rule: &Rule| rule.has_operation(Operation::Create) && rule.names(built_in("pods"));
    let is_narrowed = marked.namespace_selector.is_some()
        || marked.object_selector.is_some()
        || !marked.match_conditions.is_empty();
    if !registration.exemption.own
        && !marked.fails_open()
        && !is_narrowed
        && marked.rules.iter().any(creates_pods)
    {
        let message = "once its replicas are down, this webhook blocks their restart; add `self` to `+kb-rs:exempt`";
        report.add(Diagnostic::warning(&marker.name_span, message));
    }
}

/// The handler's first parameter, which must be mutable exactly when the webhook mutates.
fn object_type<'a>(
    file: &Scanned,
    function: &'a Function,
    marker: &Marker,
    workloads: bool,
) -> Result<ObjectType<'a>, Diagnostic> {
    let is_mutating = webhook::phase(marker) == Phase::Mutating;
    let reference = if is_mutating { "&mut " } else { "&" };
    let [object, _, _] = &function.parameters[..] else {
        let signature = format!(
            "pub async fn {}(object: {reference}T, request: &Request<T>, state: &State) -> Verdict",
            function.name_span.text()
        );
        return Err(
            Diagnostic::error(&function.name_span, "a handler takes three parameters")
                .related(&marker.name_span, "this marker makes it a handler")
                .help(format!("write `{signature}`")),
        );
    };
    if object.mutable != Some(is_mutating) {
        let message = format!(
            "a {} handler takes its object as `{reference}T`; change the parameter, or `mutating`",
            webhook::phase(marker)
        );
        return Err(Diagnostic::error(marker.span_of("mutating", None), message)
            .related(&object.span, "the handler's type"));
    }
    Ok(ObjectType {
        span: &object.span,
        paths: object
            .type_paths
            .first()
            .map(|path| file.outline.resolve(path))
            .unwrap_or_default(),
        workloads,
    })
}

impl<'a> Additions<'a> {
    fn read(markers: &[&'a Marker], report: &mut Report) -> Self {
        let mut additions = Self {
            is_unlisted: markers
                .iter()
                .any(|marker| marker.kind == MarkerKind::Unlisted),
            ..Self::default()
        };
        for (index, marker) in markers.iter().enumerate() {
            let is_single = matches!(
                marker.kind,
                MarkerKind::Exempt | MarkerKind::Enforcement | MarkerKind::Bundle
            );
            if let Some(first) = markers[..index]
                .iter()
                .find(|other| is_single && other.kind == marker.kind)
            {
                report.add(
                    Diagnostic::error(
                        &marker.name_span,
                        "a handler takes this marker once; keep one of them",
                    )
                    .related(&first.name_span, "first given here"),
                );
            }
            let added = additions.add(marker, report);
            report.keep(added);
        }
        additions
    }

    fn add(&mut self, marker: &'a Marker, report: &mut Report) -> Result<(), Diagnostic> {
        match marker.kind {
            MarkerKind::NamespaceSelector => self
                .namespace_selectors
                .push((marker.required(VALUE)?, marker)),
            MarkerKind::ObjectSelector => self
                .object_selectors
                .push((marker.required(VALUE)?, marker)),
            MarkerKind::Enforcement => {
                self.warn_only =
                    (marker.required::<Enforcement>(VALUE)? == Enforcement::Warn).then_some(marker)
            }
            MarkerKind::Bundle => self.bundle = Some(marker.required(VALUE)?),
            MarkerKind::Exempt => self.exemption = Some(exemption(marker)?),
            MarkerKind::MatchCondition => {
                let condition = MatchCondition {
                    name: marker.required("name")?,
                    expression: marker.required("expression")?,
                };
                validate::condition_name(&condition.name)
                    .map_err(|error| Diagnostic::error(marker.span_of("name", None), error))?;
                let span = marker.span_of("expression", None);
                let checked = if self.is_unlisted {
                    cel::parse(&condition.expression).map(drop)
                } else {
                    cel::check(&condition.expression)
                };
                checked.map_err(|error| Diagnostic::error(span, error))?;
                if let Some(doubt) =
                    cel::warning(&condition.expression).filter(|_| !self.is_unlisted)
                {
                    report.add(Diagnostic::warning(span, doubt));
                }
                self.conditions.push(condition);
            }
            _ => {}
        }
        Ok(())
    }

    fn add_to(&self, phase: Phase, webhook: &mut Webhook, report: &mut Report) {
        let only_connects = webhook
            .rules
            .iter()
            .flat_map(|rule| &rule.operations)
            .all(|operation| *operation == Operation::Connect);
        if let Some((_, marker)) = self
            .object_selectors
            .first()
            .filter(|_| only_connects && !webhook.rules.is_empty())
        {
            report.add(Diagnostic::error(
                &marker.name_span,
                "a CONNECT request has no labels, so this selector never matches; use \
                 `+kb-rs:namespaceSelector`, or read the Pod in the handler",
            ));
        }
        for (selectors, combined) in [
            (&self.namespace_selectors, &mut webhook.namespace_selector),
            (&self.object_selectors, &mut webhook.object_selector),
        ] {
            for (selector, marker) in selectors {
                let combined = combined.get_or_insert_default();
                combined.and(selector);
                report.keep(
                    validate::selector(combined)
                        .map_err(|error| Diagnostic::error(marker.span_of(VALUE, None), error)),
                );
            }
        }
        webhook
            .match_conditions
            .extend(self.conditions.iter().cloned());
        if let Some(marker) = self.warn_only {
            webhook.failure_policy = Some(FailurePolicy::Ignore);
            if phase == Phase::Mutating {
                report.add(Diagnostic::error(
                    marker.span_of(VALUE, None),
                    "only a validator can be set to warn; remove this marker",
                ));
            }
        }
    }
}

fn exemption(marker: &Marker) -> Result<Exemption, Diagnostic> {
    let mut exemption = Exemption::default();
    let usage = "write `+kb-rs:exempt=none`, or a list such as `+kb-rs:exempt=self;kube-system`";
    let items = marker.list(VALUE);
    if items.is_empty() {
        return Err(Diagnostic::error(&marker.name_span, "this list is empty").help(usage));
    }
    for item in items {
        match item.text.as_str() {
            "none" if items.len() == 1 => {}
            "none" => {
                return Err(Diagnostic::error(&item.span, "`none` must stand alone").help(usage));
            }
            "self" => exemption.own = true,
            name => exemption.namespaces.push(
                name.parse()
                    .map_err(|error| Diagnostic::error(&item.span, error).help(usage))?,
            ),
        }
    }
    Ok(exemption)
}
