//! A signal while cargo builds.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use kb_rs::cluster::Process;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Project, command, eventually, pod, run};

/// Stands in for a rustc that takes long, so that the signal always arrives during the build.
const SLOW_COMPILER: &str = "#!/bin/sh\necho $PPID,$$ > \"$0.pids\"\nexec sleep 600\n";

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
        let ps = format!("ps -o stat= -p {}", project.read("rustc.pids"));
        // An orphan that has ended is listed until init has collected it.
        let running = || {
            let states = run(&mut command(&project.root, &ps), "").stdout;
            states
                .lines()
                .filter(|state| !state.trim().starts_with('Z'))
                .count()
        };
        assert_eq!(running(), 2);

        kill_process(Pid::from_child(kb_rs.child()), signal).unwrap();
        let status = kb_rs.child().wait().unwrap();
        assert_eq!(
            status.code(),
            Some(128 + signal.as_raw()),
            "{}",
            kb_rs.log()
        );
        eventually("cargo and the compiler to end", || running() == 0);
        assert_eq!(fs::read_dir(&temporary).unwrap().count(), 0);
    }
}
