//! Running programs as a user's shell would.

use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{assert_contains, projects_target};

/// A finished program.
#[derive(Debug)]
pub struct Ran {
    pub line: String,
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// The command `line`, with this build's `kb-rs` on `PATH` and none of the user's clusters in reach.
pub fn command(folder: &Path, line: &str) -> Command {
    let words = shlex::split(line).expect("balanced quotes");
    let ours = Path::new(env!("CARGO_BIN_EXE_kb-rs"))
        .parent()
        .map(Path::to_owned);
    let assets = env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from);
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths(
        ours.into_iter()
            .chain(assets)
            .chain(env::split_paths(&inherited)),
    )
    .unwrap();
    let mut command = Command::new(&words[0]);
    command
        .args(&words[1..])
        .current_dir(folder)
        .env("PATH", path)
        .env("CARGO_TARGET_DIR", projects_target())
        .env("KUBECONFIG", "/dev/null");
    for variable in [
        "KUBERNETES_SERVICE_HOST",
        "MAKEFLAGS",
        "MAKELEVEL",
        "CARGO_TERM_COLOR",
        "CLICOLOR_FORCE",
        "RUST_BACKTRACE",
    ] {
        command.env_remove(variable);
    }
    // What `cargo test` sets for this package would make build scripts run again.
    let is_cargos = |name: &str| {
        ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
    };
    for (name, _) in env::vars_os().filter(|(name, _)| is_cargos(&name.to_string_lossy())) {
        command.env_remove(name);
    }
    command
}

/// Runs `command` to its end, with `input` on its stdin.
pub fn run(command: &mut Command, input: &str) -> Ran {
    let line = format!(
        "{:?} {:?}",
        command.get_program(),
        command.get_args().collect::<Vec<_>>()
    );
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap_or_else(|error| panic!("{line}: {error}"));
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // The program may end without reading it all.
        scope.spawn(move || stdin.write_all(input.as_bytes()).ok());
        child.wait_with_output().unwrap()
    });
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ran {
        line,
        status: output.status.code().unwrap_or(-1),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(
            self.status, status,
            "{}\n{}{}",
            self.line, self.stdout, self.stderr
        );
        self
    }

    /// Asserts success, and gives stdout.
    #[track_caller]
    pub fn ok(self) -> String {
        self.exits(0).stdout
    }

    /// Asserts failure for `reason`, and gives all the output.
    #[track_caller]
    pub fn fails(self, reason: &str) -> String {
        let output = self.stdout + &self.stderr;
        assert_ne!(self.status, 0, "{} succeeded:\n{output}", self.line);
        assert_contains(&output, reason);
        output
    }
}
