//! Problems that point at their place in the source.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::model::blueprint::Place;

/// How many problems a report shows; the rest are counted.
const MAX_SHOWN: usize = 100;

/// A file's path from the project's root, and its text.
#[derive(Clone, Debug)]
pub struct SourceFile(Arc<(String, String)>);

impl SourceFile {
    /// `path` uses `/` on every system.
    pub fn new(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self(Arc::new((path.into(), text.into())))
    }

    /// The path from the project's root.
    pub fn path(&self) -> &str {
        &self.0.0
    }

    /// The text.
    pub fn text(&self) -> &str {
        &self.0.1
    }

    pub(super) fn span(&self, range: Range<usize>) -> Span {
        Span {
            file: self.clone(),
            range,
        }
    }
}

/// A stretch of a source file.
#[derive(Clone, Debug)]
pub struct Span {
    file: SourceFile,
    range: Range<usize>,
}

impl Span {
    pub fn text(&self) -> &str {
        &self.file.text()[self.range.clone()]
    }

    pub fn start(&self) -> usize {
        self.range.start
    }

    /// A part of this span, by offsets into its text.
    pub fn part(&self, range: Range<usize>) -> Self {
        self.file
            .span(self.start() + range.start..self.start() + range.end)
    }

    pub fn place(&self) -> Place {
        let line = self.file.text()[..self.start()].matches('\n').count() + 1;
        Place {
            file: self.file.path().to_owned(),
            line,
        }
    }
}

/// One problem, with what to do about it.
#[derive(Debug)]
pub struct Diagnostic(Box<Details>);

#[derive(Debug)]
struct Details {
    is_error: bool,
    message: String,
    span: Span,
    related: Option<(Span, String)>,
    help: Option<String>,
}

impl Diagnostic {
    /// An error. What follows the first `; ` of `message` is shown as its help.
    pub fn error(span: &Span, message: impl fmt::Display) -> Self {
        let whole = message.to_string();
        let (message, help) = whole
            .split_once("; ")
            .map_or((&*whole, None), |(message, help)| {
                (message, Some(help.to_owned()))
            });
        Self(Box::new(Details {
            is_error: true,
            message: message.to_owned(),
            span: span.clone(),
            related: None,
            help,
        }))
    }

    pub fn warning(span: &Span, message: impl fmt::Display) -> Self {
        let mut warning = Self::error(span, message);
        warning.0.is_error = false;
        warning
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Shows a second place.
    pub fn related(mut self, span: &Span, label: &str) -> Self {
        self.0.related = Some((span.clone(), label.to_owned()));
        self
    }

    fn group(&self) -> Group<'_> {
        fn snippet(span: &Span) -> Snippet<'_, annotate_snippets::Annotation<'_>> {
            Snippet::source(span.file.text()).path(span.file.path())
        }
        let Details {
            is_error,
            message,
            span,
            related,
            help,
        } = &*self.0;
        let level = if *is_error {
            Level::ERROR
        } else {
            Level::WARNING
        };
        let primary = snippet(span).annotation(AnnotationKind::Primary.span(span.range.clone()));
        let related = related.iter().map(|(span, label)| {
            snippet(span).annotation(
                AnnotationKind::Context
                    .span(span.range.clone())
                    .label(label),
            )
        });
        level
            .primary_title(message)
            .element(primary)
            .elements(related)
            .elements(help.iter().map(|help| Level::HELP.message(help)))
    }
}

/// Every problem that one run found.
#[derive(Debug, Default)]
pub struct Report(Vec<Diagnostic>);

impl Report {
    pub(super) fn add(&mut self, diagnostic: Diagnostic) {
        self.0.push(diagnostic);
    }

    /// Notes a failure and carries on.
    pub(super) fn keep<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|diagnostic| self.add(diagnostic)).ok()
    }

    /// How many of the problems are errors.
    pub fn error_count(&self) -> usize {
        self.0
            .iter()
            .filter(|diagnostic| diagnostic.0.is_error)
            .count()
    }

    /// Whether any problem is more than a warning.
    pub fn has_errors(&self) -> bool {
        self.error_count() > 0
    }

    /// The errors on one line, without their places.
    pub(super) fn summary(&self) -> String {
        let errors = self.0.iter().map(|it| &it.0).filter(|it| it.is_error);
        let sentences = errors.map(|it| match &it.help {
            Some(help) => format!("{}; {help}", it.message),
            None => it.message.clone(),
        });
        Vec::from_iter(sentences).join(". ")
    }

    /// The problems in source order, as rustc would show them, with terminal colours.
    pub fn styled(&self) -> String {
        self.render(&Renderer::styled())
    }

    fn render(&self, renderer: &Renderer) -> String {
        let mut sorted: Vec<_> = self.0.iter().collect();
        sorted.sort_by_key(|diagnostic| (diagnostic.0.span.file.path(), diagnostic.0.span.start()));
        let mut shown: Vec<_> = sorted
            .iter()
            .take(MAX_SHOWN)
            .map(|diagnostic| renderer.render(&[diagnostic.group()]) + "\n\n")
            .collect();
        shown.dedup();
        if sorted.len() > MAX_SHOWN {
            shown.push(format!("and {} more\n", sorted.len() - MAX_SHOWN));
        }
        shown.concat()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.render(&Renderer::plain()))
    }
}

impl std::error::Error for Report {}
