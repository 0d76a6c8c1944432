//! The commands, judged by the files and messages that they leave.

mod create;
mod delete;
mod from_go;
mod init;
mod migration;
mod ownership;
mod runtime;
mod safety;
mod snapshots;
mod upgrade;
