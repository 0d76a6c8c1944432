//! The program around the server: flags, logs, threads and the exit status.

mod certificate_options;
mod logging;
mod options;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

pub(crate) use self::options::Options;
use crate::handler::{NewState, Routes, Startup};
use crate::memory::MIB;
use crate::panics;
use crate::server::{self, Webhooks};
use crate::{certs, offline};

/// More threads would cost memory on a large node, and API servers could not keep them busy.
const MOST_THREADS: usize = 8;
/// Room to decode the deepest nesting allowed, even unoptimised.
const STACK_SIZE: usize = 8 * MIB;

/// Runs a project: reads its flags, builds its state with `new_state`, and serves `routes` until
/// SIGTERM or Ctrl-C.
pub fn main<S, F>(routes: Routes<S>, new_state: impl FnOnce(Startup) -> F + 'static) -> ExitCode
where
    S: Send + Sync + 'static,
    F: Future<Output = anyhow::Result<S>> + 'static,
{
    run(Webhooks {
        admission: routes.admission,
        conversions: routes.conversions,
        definitions: routes.definitions,
        new_state: NewState::new(new_state),
    })
}

fn run(webhooks: Webhooks) -> ExitCode {
    let options = Options::parse();
    logging::start(&options);
    panics::install_hook();
    // For kube's client. If the project has chosen a provider, its choice stands.
    _ = certs::provider().install_default();
    match run_to_completion(options, webhooks) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!(reason = format!("{error:#}"), "stopping");
            ExitCode::FAILURE
        }
    }
}

fn run_to_completion(options: Options, webhooks: Webhooks) -> anyhow::Result<()> {
    if options.print_crds {
        let definitions: Vec<_> = webhooks.definitions.iter().map(|crd| crd()).collect();
        return Ok(writeln!(
            io::stdout(),
            "{}",
            serde_json::to_string(&definitions)?
        )?);
    }
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    if options.stdio {
        offline::observe_idleness(&mut builder);
    } else {
        builder.worker_threads(
            std::thread::available_parallelism()?
                .get()
                .min(MOST_THREADS),
        );
    }
    let runtime = builder.thread_stack_size(STACK_SIZE).enable_all().build()?;
    let result = if options.stdio {
        runtime.block_on(offline::serve(&webhooks.admission, webhooks.new_state))
    } else {
        runtime.block_on(server::serve(options, webhooks))
    };
    // A handler that is stuck in blocking code must not keep the process alive.
    runtime.shutdown_background();
    result
}
