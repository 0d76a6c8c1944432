use std::io::{self, IsTerminal};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::options::{LogFormat, Options};

/// Sends logs to standard error, unless the project has set up logging of its own.
pub(super) fn start(options: &Options) {
    let filter = Targets::new()
        .with_default(options.log_level)
        // kube's warnings quote whole objects that it could not decode.
        .with_target("kube_client", options.log_level.min(LevelFilter::ERROR))
        // This logs every failed request, which its caller is told of anyway.
        .with_target("kube_client::client::builder", LevelFilter::OFF);
    let for_a_person = options.stdio || io::stderr().is_terminal();
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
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
        .with(filter)
        .try_init();
}
