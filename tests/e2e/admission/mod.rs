//! What the real API server does with a project's webhooks.

mod all_kinds;
mod examples;
mod exemptions;
mod pod_security;
mod protocol;
mod workloads;
