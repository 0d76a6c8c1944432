//! Lines on their way to standard error. One thread writes them, so no other waits for the reader.

use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use super::DroppedLines;
use super::repeats::PERIOD;
use crate::memory::MIB;

const MOST_BYTES: usize = 4 * MIB;
const LONGEST_FLUSH: Duration = Duration::from_secs(2);

pub(super) struct Backlog {
    lines: mpsc::Sender<Vec<u8>>,
    bytes: AtomicUsize,
    dropped: DroppedLines,
}

impl Backlog {
    pub(super) fn start(dropped: DroppedLines) -> Arc<Self> {
        let (lines, waiting) = mpsc::channel();
        let backlog = Arc::new(Self {
            lines,
            bytes: AtomicUsize::new(0),
            dropped,
        });
        let writer = Arc::clone(&backlog);
        thread::spawn(move || writer.write_out(&waiting));
        backlog
    }

    /// Also logs what was dropped, once a period, because metrics may be off.
    fn write_out(&self, waiting: &mpsc::Receiver<Vec<u8>>) {
        let mut reported = (0, 0);
        loop {
            let end = Instant::now() + PERIOD;
            while let Some(left) = end.checked_duration_since(Instant::now())
                && let Ok(line) = waiting.recv_timeout(left)
            {
                if io::stderr().write_all(&line).is_err() {
                    self.dropped.unwritten.inc();
                }
                self.bytes.fetch_sub(line.len(), SeqCst);
            }
            let total = (self.dropped.repeated.get(), self.dropped.unwritten.get());
            if total != reported {
                let (repeated, unwritten) = (total.0 - reported.0, total.1 - reported.1);
                tracing::warn!(repeated, unwritten, "dropped log lines");
                reported = total;
            }
        }
    }

    /// Waits for the lines so far to be written, unless their reader has stalled.
    pub(super) fn flush_briefly(&self) {
        let start = Instant::now();
        while self.bytes.load(SeqCst) > 0 && start.elapsed() < LONGEST_FLUSH {
            thread::sleep(Duration::from_millis(1));
        }
    }
}

/// tracing-subscriber writes each line in one call.
impl Write for &Backlog {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.bytes.load(SeqCst) < MOST_BYTES {
            self.bytes.fetch_add(line.len(), SeqCst);
            _ = self.lines.send(line.to_vec());
        } else {
            self.dropped.unwritten.inc();
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
