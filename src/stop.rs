//! Ending a program in a way that lets it clean up.

use std::io;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::interrupt;

/// How often to look at a program, a file or the interrupt flag.
pub const TICK: Duration = Duration::from_millis(50);

const GRACE: Duration = Duration::from_secs(5);

/// What a signal is sent to.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// The program alone.
    Process,
    /// The process group that the program leads.
    Group,
}

/// Starts `command` so that `reach` can be signalled.
pub fn spawn(command: &mut Command, reach: Reach) -> io::Result<Child> {
    if reach == Reach::Group {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
    }
    command.spawn()
}

/// Waits until `child` ends or kb-rs is interrupted. Says whether it ended.
pub fn wait(child: &mut Child) -> Result<bool> {
    while child.try_wait()?.is_none() {
        if interrupt::requested() {
            return Ok(false);
        }
        // Every `try` waits for cargo, so a whole tick would be felt.
        std::thread::sleep(TICK / 10);
    }
    Ok(true)
}

/// Asks `child` to end, and kills what is left after a few seconds.
pub fn gently(child: &mut Child, reach: Reach) -> Result<ExitStatus> {
    if child.try_wait()?.is_none() {
        signal(child, reach, false);
    }
    let deadline = Instant::now() + GRACE;
    while child.try_wait()?.is_none() && Instant::now() < deadline {
        std::thread::sleep(TICK);
    }
    if reach == Reach::Group || child.try_wait()?.is_none() {
        signal(child, reach, true);
    }
    Ok(child.wait()?)
}

#[cfg(unix)]
fn signal(child: &mut Child, reach: Reach, is_final: bool) {
    use rustix::process::{Pid, Signal, kill_process, kill_process_group};
    let signal = if is_final { Signal::KILL } else { Signal::TERM };
    // This fails only if there is nothing left to end.
    _ = match reach {
        Reach::Process => kill_process(Pid::from_child(child), signal),
        Reach::Group => kill_process_group(Pid::from_child(child), signal),
    };
}

/// Windows has no way to ask.
#[cfg(not(unix))]
fn signal(child: &mut Child, _: Reach, _: bool) {
    _ = child.kill();
}
