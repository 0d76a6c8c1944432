//! The commands, judged by the files and messages that they leave.

mod create;
mod delete;
mod init;
mod names;
mod safety;
mod snapshots;
mod upgrade;
