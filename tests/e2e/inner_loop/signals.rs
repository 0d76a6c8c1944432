//! A signal while cargo builds, or while a handler runs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use kb_rs::cluster::Process;
use rustix::process::{Pid, Signal, kill_process};

use super::hanging::Hanging;
use crate::support::{Project, command, eventually, pod, run};

/// Stands in for a rustc that takes long, so that the signal always arrives during the build.
const SLOW_COMPILER: &str = "#!/bin/sh\necho $PPID,$$ > \"$0.pids\"\nexec sleep 600\n";

/// How many of the processes with these `ids`, between commas, have not ended.
fn running(ids: &str) -> usize {
    let ps = format!("ps -o stat= -p {ids}");
    let states = run(&mut command(Path::new("."), &ps), "").stdout;
    // An orphan that has ended is listed until init has collected it.
    let is_alive = |state: &&str| !state.trim().starts_with('Z');
    states.lines().filter(is_alive).count()
}

#[test]
fn a_signal_during_a_call_leaves_no_process_or_file() {
    for signal in [Signal::TERM, Signal::KILL] {
        let mut held = Hanging::after("", "");
        let server = held.server.to_string();
        assert_eq!(running(&server), 1);
        kill_process(Pid::from_child(held.kb_rs.child()), signal).unwrap();
        assert!(!held.kb_rs.child().wait().unwrap().success());
        eventually("the project's binary to end", || running(&server) == 0);
        assert_eq!(fs::read_dir(&held.temporary).unwrap().count(), 0);
    }
}

#[test]
fn a_signal_to_kb_rs_alone_ends_cargo_and_its_compilers() {
    let project = Project::init("signalled", "");
    project.ok("kb-rs create webhook --kind Pod");
    project.write("pod.json", pod("web", "app:1").to_string());
    project.write("rustc", SLOW_COMPILER);
    let compiler = project.root.join("rustc");
    fs::set_permissions(&compiler, PermissionsExt::from_mode(0o755)).unwrap();

    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let temporary = tempfile::tempdir().unwrap();
        project.write("rustc.pids", "");
        let mut line = command(&project.root, "kb-rs try -f pod.json");
        line.env("RUSTC", &compiler)
            .env("CARGO_TARGET_DIR", project.root.join("target"))
            .env("TMPDIR", temporary.path());
        let mut kb_rs = Process::start(&mut line, &project.root.join("log")).unwrap();
        eventually("the compiler", || {
            kb_rs.ensure_running().unwrap();
            project.read("rustc.pids").ends_with('\n')
        });
        let ids = project.read("rustc.pids");
        assert_eq!(running(&ids), 2);

        kill_process(Pid::from_child(kb_rs.child()), signal).unwrap();
        let status = kb_rs.child().wait().unwrap();
        assert_eq!(
            status.code(),
            Some(128 + signal.as_raw()),
            "{}",
            kb_rs.log()
        );
        eventually("cargo and the compiler to end", || running(&ids) == 0);
        assert_eq!(fs::read_dir(&temporary).unwrap().count(), 0);
    }
}
