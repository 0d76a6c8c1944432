//! Every marker and its arguments, and reading a comment as one of them.

use std::collections::BTreeMap;
use std::str::FromStr;

use super::diagnostic::{Diagnostic, Span};
use super::syntax::Type::{Bool, Integer, List, Text};
use super::syntax::{Cursor, Type, Word};
use crate::model::suggest::choose;

/// The longest marker, in bytes.
const MAX_LENGTH: usize = 16 * 1024;

/// The key under which a marker of the form `+name=value` keeps its value.
pub const VALUE: &str = "";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MarkerKind {
    Webhook,
    Configuration,
    Rbac,
    StorageVersion,
    UnservedVersion,
    NamespaceSelector,
    ObjectSelector,
    MatchCondition,
    Exempt,
    Enforcement,
    Workloads,
    ImageUpdates,
    Bundle,
    Unlisted,
    Conversion,
    Settings,
    Unported,
}

impl MarkerKind {
    /// Whether the marker describes the admission handler below it.
    pub fn is_for_handler(self) -> bool {
        !matches!(
            self,
            Self::Configuration
                | Self::Rbac
                | Self::StorageVersion
                | Self::UnservedVersion
                | Self::Conversion
                | Self::Settings
                | Self::Unported
        )
    }
}

type Arguments = &'static [(&'static str, Type)];

struct Definition {
    name: &'static str,
    kind: MarkerKind,
    required: Arguments,
    optional: Arguments,
}

const fn define(
    name: &'static str,
    kind: MarkerKind,
    required: Arguments,
    optional: Arguments,
) -> Definition {
    Definition {
        name,
        kind,
        required,
        optional,
    }
}

#[rustfmt::skip]
const DEFINITIONS: &[Definition] = &[
    define("+kubebuilder:webhook", MarkerKind::Webhook,
        &[("mutating", Bool), ("failurePolicy", Text), ("sideEffects", Text), ("groups", List),
          ("resources", List), ("verbs", List), ("versions", List), ("name", Text),
          ("admissionReviewVersions", List)],
        &[("path", Text), ("url", Text), ("matchPolicy", Text), ("timeoutSeconds", Integer),
          ("reinvocationPolicy", Text), ("serviceName", Text), ("serviceNamespace", Text),
          ("servicePort", Integer), ("webhookVersions", List), ("patch", Text)]),
    define("+kubebuilder:webhookconfiguration", MarkerKind::Configuration,
        &[("mutating", Bool)], &[("name", Text)]),
    define("+kubebuilder:rbac", MarkerKind::Rbac,
        &[("verbs", List)],
        &[("groups", List), ("resources", List), ("resourceNames", List), ("urls", List),
          ("namespace", Text), ("roleName", Text)]),
    define("+kubebuilder:storageversion", MarkerKind::StorageVersion, &[], &[]),
    define("+kubebuilder:unservedversion", MarkerKind::UnservedVersion, &[], &[]),
    define("+kb-rs:namespaceSelector", MarkerKind::NamespaceSelector, &[(VALUE, Text)], &[]),
    define("+kb-rs:objectSelector", MarkerKind::ObjectSelector, &[(VALUE, Text)], &[]),
    define("+kb-rs:matchCondition", MarkerKind::MatchCondition,
        &[("name", Text), ("expression", Text)], &[]),
    define("+kb-rs:exempt", MarkerKind::Exempt, &[(VALUE, List)], &[]),
    define("+kb-rs:enforcement", MarkerKind::Enforcement, &[(VALUE, Text)], &[]),
    define("+kb-rs:workloads", MarkerKind::Workloads, &[], &[]),
    define("+kb-rs:imageUpdates", MarkerKind::ImageUpdates, &[], &[]),
    define("+kb-rs:bundle", MarkerKind::Bundle, &[(VALUE, Text)], &[]),
    define("+kb-rs:unlisted", MarkerKind::Unlisted, &[], &[]),
    define("+kb-rs:settings", MarkerKind::Settings, &[], &[]),
    define("+kb-rs:unported", MarkerKind::Unported, &[], &[]),
    define("+kb-rs:conversion", MarkerKind::Conversion,
        &[("group", Text), ("resource", Text), ("hub", Text), ("spoke", Text)], &[]),
];

/// Each marker's name, with the names of its arguments.
pub fn catalogue() -> impl Iterator<Item = (&'static str, Vec<&'static str>)> {
    DEFINITIONS.iter().map(|definition| {
        (
            definition.name,
            definition.arguments().map(|(name, _)| name).collect(),
        )
    })
}

impl Definition {
    fn arguments(&self) -> impl Iterator<Item = (&'static str, Type)> {
        self.required.iter().chain(self.optional).copied()
    }

    fn usage(&self) -> String {
        match self.required {
            [] => format!("write `{}` alone", self.name),
            [(VALUE, _)] => format!("write `{}=VALUE`", self.name),
            arguments => {
                let pairs: Vec<_> = arguments
                    .iter()
                    .map(|(name, _)| format!("{name}=…"))
                    .collect();
                format!("write `{}:{}`", self.name, pairs.join(","))
            }
        }
    }
}

/// A marker whose arguments are all known, present and of the right type.
#[derive(Debug)]
pub struct Marker {
    pub kind: MarkerKind,
    pub span: Span,
    pub name_span: Span,
    /// Each argument's name as written, and its items.
    arguments: BTreeMap<&'static str, (Span, Vec<Word>)>,
}

impl Marker {
    /// The items of a list; none if it is absent.
    pub fn list(&self, argument: &str) -> &[Word] {
        self.arguments.get(argument).map_or(&[], |(_, items)| items)
    }

    /// The text of each item of a list.
    pub fn texts(&self, argument: &str) -> impl Iterator<Item = String> {
        self.list(argument).iter().map(|word| word.text.clone())
    }

    /// A single value. As for controller-gen, an empty one is absent.
    pub fn text(&self, argument: &str) -> Option<&str> {
        self.list(argument)
            .first()
            .map(|word| word.text.as_str())
            .filter(|text| !text.is_empty())
    }

    /// A single value as a `T`, if it is there.
    pub fn optional<T: FromStr<Err: std::fmt::Display>>(
        &self,
        argument: &str,
    ) -> Result<Option<T>, Diagnostic> {
        self.text(argument)
            .map(|_| self.required(argument))
            .transpose()
    }

    /// A single value as a `T`.
    pub fn required<T: FromStr<Err: std::fmt::Display>>(
        &self,
        argument: &str,
    ) -> Result<T, Diagnostic> {
        self.text(argument)
            .unwrap_or_default()
            .parse()
            .map_err(|error| Diagnostic::error(self.span_of(argument, None), error))
    }

    /// The best place to point at for `argument`, or for its `item`; `patch` may have set either.
    pub fn span_of(&self, argument: &str, item: Option<&str>) -> &Span {
        let items = self.list(argument);
        let exact = items.iter().find(|word| {
            item.is_none_or(|item| word.text == item || (item.is_empty() && word.text == "core"))
        });
        let word = exact.or(self.list("patch").first()).or(items.first());
        word.map(|word| &word.span)
            .or(self.arguments.get(argument).map(|(name, _)| name))
            .unwrap_or(&self.name_span)
    }
}

/// Reads a comment that looks like a marker, with every problem that it has.
pub fn parse(span: &Span) -> Result<Marker, Vec<Diagnostic>> {
    let text = span.text();
    let family_end = text.find(':').map_or(0, |colon| colon + 1);
    let name_end = text[family_end..]
        .find([':', '=', ' ', ','])
        .map_or(text.len(), |end| family_end + end);
    let name_span = span.part(0..name_end);
    let Some(definition) = DEFINITIONS
        .iter()
        .find(|definition| definition.name == name_span.text())
    else {
        let advice = choose(
            name_span.text(),
            DEFINITIONS.iter().map(|definition| definition.name),
        );
        return Err(vec![
            Diagnostic::error(&name_span, format!("unknown marker `{}`", name_span.text()))
                .help(advice),
        ]);
    };
    if text.len() > MAX_LENGTH {
        return Err(vec![Diagnostic::error(
            &name_span,
            format!("this marker is longer than the limit of {MAX_LENGTH} bytes; split it in two"),
        )]);
    }

    let mut marker = Marker {
        kind: definition.kind,
        span: span.clone(),
        name_span,
        arguments: BTreeMap::new(),
    };
    let mut problems = Vec::new();
    if let Err(problem) = read_arguments(
        definition,
        &mut Cursor::new(span, name_end),
        &mut marker,
        &mut problems,
    ) {
        problems.push(problem);
    }
    let missing: Vec<_> = definition
        .required
        .iter()
        .filter(|(name, _)| !marker.arguments.contains_key(name))
        .map(|(name, _)| format!("`{name}`"))
        .collect();
    if problems.is_empty() && !missing.is_empty() {
        problems.push(
            Diagnostic::error(
                &marker.name_span,
                format!("this marker lacks {}", missing.join(", ")),
            )
            .help(definition.usage()),
        );
    }
    if problems.is_empty() {
        Ok(marker)
    } else {
        Err(problems)
    }
}

/// Fails where the rest of the line cannot be read; adds to `problems` where it can.
fn read_arguments(
    definition: &Definition,
    cursor: &mut Cursor,
    marker: &mut Marker,
    problems: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    match definition.required {
        [] => {}
        [(VALUE, of)] if cursor.eat('=') => {
            let items = if *of == Text {
                vec![cursor.final_text()?]
            } else {
                cursor.value(*of)?
            };
            marker
                .arguments
                .insert(VALUE, (marker.name_span.clone(), items));
        }
        [(first, _), ..] if *first != VALUE && cursor.eat(':') => loop {
            let name = cursor.name()?;
            if !cursor.eat('=') {
                return Err(
                    Diagnostic::error(&name.span, format!("`{}` has no value", name.text)).help(
                        "write `name=value`; separate a list's items with `;`, and quote a value \
                         that holds commas",
                    ),
                );
            }
            match definition
                .arguments()
                .find(|(known, _)| *known == name.text)
            {
                Some((known, of)) => drop(
                    marker
                        .arguments
                        .insert(known, (name.span, cursor.value(of)?)),
                ),
                None => {
                    let advice = choose(&name.text, definition.arguments().map(|(name, _)| name));
                    problems.push(
                        Diagnostic::error(&name.span, format!("unknown argument `{}`", name.text))
                            .help(advice),
                    );
                    cursor.value(List)?;
                }
            }
            if !cursor.eat(',') {
                break;
            }
        },
        _ => {
            return Err(cursor
                .error("this marker has the wrong form")
                .help(definition.usage()));
        }
    }
    if cursor.is_done() {
        Ok(())
    } else {
        Err(cursor.error(
            "unexpected text after the marker's value; quote a value that holds `,`, `;` or `}`",
        ))
    }
}
