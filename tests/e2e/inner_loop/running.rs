//! A `kb-rs dev` in the background.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use kb_rs::cluster::{Api, Process, wait_until};
use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};
use tempfile::TempDir;

use crate::support::{command, documents};

pub struct Dev {
    process: Process,
    /// Where it keeps its temporary files.
    temporary: TempDir,
    _log_folder: TempDir,
}

impl Dev {
    /// Starts `line` as a shell starts a job: leading a process group.
    pub fn start(root: &Path, line: &str) -> Self {
        let [temporary, log_folder] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let mut command = command(root, line);
        command.env("TMPDIR", temporary.path()).process_group(0);
        Self {
            process: Process::start(&mut command, &log_folder.path().join("log")).unwrap(),
            temporary,
            _log_folder: log_folder,
        }
    }

    pub fn output(&self) -> String {
        self.process.log()
    }

    /// Waits until the output has `text` in it `times` times.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str, times: usize) {
        // The first build may be a cold one, and outlast one wait.
        let mut wait = || {
            wait_until(text, || {
                self.process.ensure_running()?;
                Ok(self.output().matches(text).count() >= times)
            })
        };
        if let Err(error) = wait().or_else(|_| wait()).or_else(|_| wait()) {
            panic!("{error}\n{}", self.output());
        }
    }

    /// The `KUBECONFIG` that it prints.
    pub fn kubeconfig(&mut self) -> PathBuf {
        const EXPORT: &str = "export KUBECONFIG=";
        self.wait_for(EXPORT, 1);
        let output = self.output();
        let quoted = output.lines().find_map(|line| line.strip_prefix(EXPORT));
        PathBuf::from(&shlex::split(quoted.unwrap()).unwrap()[0])
    }

    /// A client made from that.
    pub fn api(&mut self) -> Api {
        let path = self.kubeconfig();
        let config = &documents(&fs::read_to_string(path).unwrap())[0];
        let text = |pointer| config.pointer(pointer).unwrap().as_str().unwrap();
        let authority = fs::read(text("/clusters/0/cluster/certificate-authority")).unwrap();
        Api::new(
            text("/clusters/0/cluster/server"),
            &authority,
            text("/users/0/user/token"),
        )
        .unwrap()
    }

    fn pid(&mut self) -> Pid {
        Pid::from_child(self.process.child())
    }

    /// Signals the whole job, as a terminal does. Gives the exit status.
    pub fn press_ctrl_c(mut self) -> i32 {
        kill_process_group(self.pid(), Signal::INT).unwrap();
        self.finish()
    }

    /// Signals kb-rs alone. Gives the exit status.
    pub fn terminate(mut self) -> i32 {
        kill_process(self.pid(), Signal::TERM).unwrap();
        self.finish()
    }

    fn finish(mut self) -> i32 {
        let status = self.process.child().wait().unwrap();
        assert!(
            test_kill_process_group(self.pid()).is_err(),
            "a process was left behind"
        );
        let left: Vec<_> = fs::read_dir(&self.temporary).unwrap().collect();
        assert!(left.is_empty(), "files were left behind: {left:?}");
        status.code().unwrap()
    }
}

impl Drop for Dev {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.output());
            _ = kill_process_group(self.pid(), Signal::KILL);
        }
    }
}
