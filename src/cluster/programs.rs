//! Finding Kubernetes' programs.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};

/// What to tell someone who has no control plane installed.
pub const HOW_TO_GET_PROGRAMS: &str = "put kube-apiserver, etcd and kubectl on PATH or in the \
                                       folder that KUBEBUILDER_ASSETS names, with either of:
  export KUBEBUILDER_ASSETS=$(setup-envtest use -p path)
  conda install -c conda-forge kubernetes-server kubernetes-client etcd";

/// Looks for `name` in `KUBEBUILDER_ASSETS`, then on `PATH`.
pub fn find_program(name: &str) -> Result<PathBuf> {
    let folders = ["KUBEBUILDER_ASSETS", "PATH"]
        .into_iter()
        .filter_map(env::var_os)
        .flat_map(|list| env::split_paths(&list).collect::<Vec<_>>());
    which::which_in_global(name, Some(env::join_paths(folders)?))?
        .next()
        .with_context(|| format!("cannot find {name}; {HOW_TO_GET_PROGRAMS}"))
}
