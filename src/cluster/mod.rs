//! A real, throw-away kube-apiserver and etcd on loopback, for `kb-rs dev` and the tests.

mod accounts;
mod api;
mod barrier;
mod control_plane;
mod objects;
mod process;
mod programs;

pub use api::{Api, Reply};
pub use control_plane::ControlPlane;
pub use objects::path_of;
pub use process::{Process, free_ports, wait_until};
pub use programs::{HOW_TO_GET_PROGRAMS, find_program};
