//! What a handler's file needs: `use kb_runtime::prelude::*;`.

pub use anyhow::Context as _;
pub use kube::ResourceExt;
pub use kube::core::DynamicObject;

pub use crate::{
    Allow, FieldError, Operation, Refusal, Request, Verdict, all_containers, allow, containers_mut,
    deny, deny_fields,
};
