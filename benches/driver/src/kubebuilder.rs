//! The Go tools that kb-rs is compared with, and projects made by them.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::workshop::{Workshop, command, program_with, run};

pub const KUBEBUILDER: &str = "sigs.k8s.io/kubebuilder/v4@v4.16.0";
const PACKAGES: [&str; 2] = [
    KUBEBUILDER,
    "sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0",
];

pub struct GoTools(PathBuf);

impl GoTools {
    pub fn install(workshop: &Workshop) -> Result<Self> {
        eprintln!("building kubebuilder and controller-gen");
        let folder = workshop.target.join("go-tools");
        for package in PACKAGES {
            run(command("go install", &workshop.benches)
                .arg(package)
                .env("GOBIN", &folder))?;
        }
        Ok(Self(folder))
    }

    /// Makes a project with a Pod defaulter and validator, with the flags that make it quickest.
    pub fn scaffold(&self, folder: &Path) -> Result<()> {
        let kubebuilder = |arguments| {
            run(&mut program_with(
                &self.0.join("kubebuilder"),
                arguments,
                folder,
            ))
        };
        kubebuilder("init --domain example.com --repo example.com/hooks --fetch-deps=false")?;
        kubebuilder(
            "create webhook --group core --version v1 --kind Pod --defaulting --programmatic-validation --make=false",
        )
    }

    pub fn generate(&self, folder: &Path) -> Result<()> {
        run(&mut program_with(
            &self.0.join("controller-gen"),
            "rbac:roleName=manager-role webhook paths=./...",
            folder,
        ))
    }
}
