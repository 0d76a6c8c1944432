//! `kb-rs dev`: a project behind a real, throw-away API server.

mod build;
mod command;
mod install;
mod log;
mod server;
mod session;
mod watch;

pub use command::run_command;
pub use log::Stream;
pub use session::Session;
pub use watch::Saves;
