//! What kb-rs knows about Kubernetes and about a project. Nothing here reads or writes a file.

pub mod blueprint;
pub mod bundle;
pub mod catalogue;
pub mod crd;
pub mod exemption;
pub mod image_updates;
pub mod lookup;
pub mod names;
pub mod rbac;
pub mod rule;
pub mod runtime;
pub mod rust;
pub mod selector;
pub mod settings;
pub mod stub;
pub mod suggest;
pub mod webhook;
mod workloads;
