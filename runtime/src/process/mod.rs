//! The program: the one place where the other modules are put together. Also flags, logs, threads
//! and the exit status.

mod certificate_options;
mod logging;
mod options;
mod serve;
mod threads;

use std::io::{self, Write};
use std::num::NonZero;
use std::process::ExitCode;

use clap::Parser;

use self::options::Options;
use self::serve::{Webhooks, serve};
use crate::handler::{NewState, Startup};
use crate::panics;
use crate::routes::Routes;
use crate::server::DroppedLines;
use crate::{certs, memory, offline};

/// Runs a project: reads its flags, builds its state with `new_state`, and serves `routes` until
/// SIGTERM or Ctrl-C.
pub fn main<S, F>(routes: Routes<S>, new_state: impl FnOnce(Startup) -> F + 'static) -> ExitCode
where
    S: Send + Sync + 'static,
    F: Future<Output = anyhow::Result<S>> + 'static,
{
    let policy = routes.policy_store();
    run(Webhooks {
        admission: routes.admission,
        bundles: routes.bundles,
        #[cfg(feature = "conversion")]
        conversions: routes.conversions,
        definitions: routes.definitions,
        description: routes.description,
        new_state: NewState::new(new_state, policy.clone()),
        policy,
    })
}

fn run(webhooks: Webhooks) -> ExitCode {
    let options = Options::parse();
    let logging = logging::start(&options);
    panics::install_hook();
    // For kube's client. If the project has chosen a provider, its choice stands.
    _ = certs::provider().install_default();
    match run_to_completion(options, webhooks, &logging.dropped) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!(reason = format!("{error:#}"), "stopping");
            ExitCode::FAILURE
        }
    }
}

fn run_to_completion(
    options: Options,
    webhooks: Webhooks,
    dropped_lines: &DroppedLines,
) -> anyhow::Result<()> {
    if options.print_crds {
        let mut definitions = Vec::new();
        for (name, crd) in &webhooks.definitions {
            // kube-derive panics at a type that has no schema. Its message goes on to dump schemas.
            definitions.push(match panics::catch_now(crd) {
                Ok(crd) => serde_json::to_value(crd)?,
                Err(panic) => {
                    let reason = panic.message.split(" has ").next().unwrap_or_default();
                    format!("{name} ({reason})").into()
                }
            });
        }
        return Ok(writeln!(
            io::stdout(),
            "{}",
            serde_json::to_string(&definitions)?
        )?);
    }
    if options.describe {
        return Ok(io::stdout().write_all(webhooks.description.as_bytes())?);
    }
    if options.check_policy {
        let mistake = webhooks
            .policy
            .load(&io::read_to_string(io::stdin())?)
            .err();
        return Ok(mistake
            .iter()
            .try_for_each(|it| writeln!(io::stdout(), "{it}"))?);
    }
    memory::size_pools(options.memory_limit_mib.map(NonZero::get));
    let (runtime, result);
    if options.stdio {
        let mut builder = threads::builder();
        offline::observe_idleness(&mut builder);
        runtime = builder.build()?;
        result = runtime.block_on(offline::serve(
            &webhooks.admission,
            &webhooks.policy,
            webhooks.new_state,
        ));
    } else {
        runtime = threads::for_calls(options.threads)?;
        let probes = threads::for_probes()?;
        result = runtime.block_on(serve(options, webhooks, probes.handle(), dropped_lines));
    }
    // A handler that is stuck in blocking code must not keep the process alive.
    runtime.shutdown_background();
    result
}
