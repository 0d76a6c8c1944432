//! A `kb-rs try` that is held in the middle of a call.

use std::fs;
use std::time::Duration;

use kb_rs::cluster::Process;
use tempfile::TempDir;

use super::PROJECT;
use crate::support::command;

pub struct Hanging {
    pub kb_rs: Process,
    /// The process id of the project's binary.
    pub server: u32,
    /// Where both would keep temporary files.
    pub temporary: TempDir,
    _folder: TempDir,
}

impl Hanging {
    /// Tries `manifests`, and then a Pod whose handler blocks.
    pub fn after(flags: &str, manifests: &str) -> Self {
        let [temporary, folder] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let files = ["first", "last"].map(|name| folder.path().join(name));
        fs::write(&files[0], manifests).unwrap();
        fs::write(&files[1], super::pod_to("hang").to_string()).unwrap();
        let mut line = command(&PROJECT, &format!("kb-rs try {flags} -f"));
        line.args(files).env("TMPDIR", temporary.path());
        let mut kb_rs = Process::start(&mut line, &folder.path().join("log")).unwrap();
        let find_server = |log: String| {
            let (_, rest) = log.split_once("hanging in process ")?;
            rest.split_once('.')?.0.parse().ok()
        };
        // No deadline, since the build may be a cold one. A run that stalls ends by itself.
        let server = loop {
            kb_rs.ensure_running().unwrap();
            match find_server(kb_rs.log()) {
                Some(server) => break server,
                None => std::thread::sleep(Duration::from_millis(300)),
            }
        };
        Self {
            kb_rs,
            server,
            temporary,
            _folder: folder,
        }
    }
}
