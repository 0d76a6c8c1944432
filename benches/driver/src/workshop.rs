//! Where things are, and building the programs to be measured.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

pub struct Workshop {
    pub benches: PathBuf,
    /// Everything made here goes below this.
    pub target: PathBuf,
    /// The kb-rs program: `$KB_RS`, or a release build of this repository.
    pub cli: PathBuf,
}

impl Workshop {
    pub fn open() -> Result<Self> {
        let benches = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("..")
            .canonicalize()?;
        let target = benches.join("target");
        let cli = match std::env::var_os("KB_RS") {
            Some(cli) => cli.into(),
            None => cargo_release(&benches.join(".."), "kb-rs", &target.join("cli"))?,
        };
        Ok(Self {
            benches,
            target,
            cli,
        })
    }

    pub fn reviews(&self) -> PathBuf {
        self.inputs("REVIEWS", "reviews")
    }

    pub fn manifests(&self) -> PathBuf {
        self.inputs("MANIFESTS", "manifests")
    }

    /// The folder that an environment `variable` names, or else our `own`.
    fn inputs(&self, variable: &str, own: &str) -> PathBuf {
        let chosen = std::env::var_os(variable).filter(|folder| !folder.is_empty());
        chosen.map_or_else(|| self.benches.join(own), PathBuf::from)
    }

    /// An empty folder of this name.
    pub fn fresh_folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.target.join("work").join(name);
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        Ok(folder)
    }

    pub fn kube_rs_peer(&self) -> Result<PathBuf> {
        cargo_release(&self.benches, "kube-rs-peer", &self.target)
    }

    pub fn controller_runtime_peer(&self) -> Result<PathBuf> {
        eprintln!("building the controller-runtime peer");
        let program = self.target.join("controller-runtime-peer");
        run(command(
            "go build -o",
            &self.benches.join("peers/controller-runtime"),
        )
        .arg(&program))?;
        Ok(program)
    }
}

/// Builds a package's program, which has the package's name.
pub fn cargo_release(folder: &Path, package: &str, target: &Path) -> Result<PathBuf> {
    eprintln!("building {package}");
    run(command("cargo build --release --package", folder)
        .arg(package)
        .env("CARGO_TARGET_DIR", target))?;
    Ok(target.join("release").join(package))
}

/// A command line without quoting, to be run in `folder`.
pub fn command(line: &str, folder: &Path) -> Command {
    let (program, arguments) = line.split_once(' ').unwrap_or((line, ""));
    program_with(Path::new(program), arguments, folder)
}

pub fn program_with(program: &Path, arguments: &str, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command
        .args(arguments.split_whitespace())
        .current_dir(folder);
    command
}

/// Runs a command, showing its output only if it fails.
pub fn run(command: &mut Command) -> Result<()> {
    let output = command
        .output()
        .with_context(|| format!("cannot run {command:?}"))?;
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    ensure!(
        output.status.success(),
        "{command:?} failed:\n{stdout}{stderr}"
    );
    Ok(())
}
