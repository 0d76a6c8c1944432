//! Logs, which never make a call wait.

mod backlog;
mod repeats;

use std::io::{self, IsTerminal};
use std::sync::Arc;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::writer::BoxMakeWriter;
use tracing_subscriber::prelude::*;

use self::backlog::Backlog;
use self::repeats::RepeatLimit;
use super::options::{LogFormat, Options};
use crate::server::DroppedLines;

/// Writes the last lines when dropped.
pub(super) struct Logging {
    pub(super) dropped: DroppedLines,
    backlog: Option<Arc<Backlog>>,
}

impl Drop for Logging {
    fn drop(&mut self) {
        if let Some(backlog) = &self.backlog {
            backlog.flush_briefly();
        }
    }
}

/// Sends logs to standard error, unless the project has set up logging of its own.
pub(super) fn start(options: &Options) -> Logging {
    let dropped = DroppedLines::default();
    // `kb-rs try` shows every line, in step with the answers.
    let backlog = (!options.stdio).then(|| Backlog::start(dropped.clone()));
    let limit = (!options.stdio && !options.log_decisions)
        .then(|| RepeatLimit::new(dropped.repeated.clone()));
    let writer =
        (backlog.clone()).map_or_else(|| BoxMakeWriter::new(io::stderr), BoxMakeWriter::new);
    let filter = Targets::new()
        .with_default(options.log_level)
        // kube's warnings quote whole objects that it could not decode.
        .with_target("kube_client", options.log_level.min(LevelFilter::ERROR))
        // This logs every failed request, which its caller is told of anyway.
        .with_target("kube_client::client::builder", LevelFilter::OFF);
    let for_a_person = options.stdio || io::stderr().is_terminal();
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(writer)
        .with_target(false);
    let lines = match options.log_format.unwrap_or(if for_a_person {
        LogFormat::Text
    } else {
        LogFormat::Json
    }) {
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
        LogFormat::Text => lines.boxed(),
    };
    _ = tracing_subscriber::registry()
        .with(lines)
        .with(limit)
        .with(filter)
        .try_init();
    Logging { dropped, backlog }
}
