//! What the user reads: results on stdout, messages on stderr, colour only on a terminal.

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use anstyle::{AnsiColor, Style};

use crate::markers::Report;

/// For headings and commands.
pub const BOLD: Style = Style::new().bold();
/// For what matters least.
pub const DIM: Style = Style::new().dimmed();
/// For additions and successes.
pub const GREEN: Style = AnsiColor::Green.on_default();
/// For changes and warnings.
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
/// For removals and errors.
pub const RED: Style = AnsiColor::Red.on_default();

/// Writes a line of the result, as `println!` does, but gives an error rather than a panic.
#[macro_export]
macro_rules! say {
    ($($argument:tt)*) => {
        std::io::Write::write_all(&mut anstream::stdout(), (format!($($argument)*) + "\n").as_bytes())
    };
}

/// `text` with control characters spelt out, so that it cannot steer a terminal or forge a line.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Such as `1 webhook` or `2 webhooks`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn message(style: Style, label: &str, text: impl Display) {
    let lines: Vec<_> = text.to_string().lines().map(printable).collect();
    // With stderr closed, there is nobody left to tell.
    let _ = writeln!(
        anstream::stderr(),
        "{0}{label}:{0:#} {1}",
        style.bold(),
        lines.join("\n")
    );
}

/// Says something in passing.
pub fn note(text: impl Display) {
    message(Style::new(), "note", text);
}

/// Says that something is probably not what the user wants.
pub fn warning(text: impl Display) {
    message(YELLOW, "warning", text);
}

/// Passes on a line that the project's binary printed.
pub fn relay(line: &str) {
    let _ = writeln!(anstream::stderr(), "{}", printable(line.trim_end()));
}

/// Shows the problems found in markers.
pub fn report(report: &Report) {
    let _ = write!(anstream::stderr(), "{}", report.styled());
}

/// Says why the command failed.
pub fn error(error: &anyhow::Error) {
    match error.downcast_ref::<Report>() {
        Some(problems) => {
            report(problems);
            let count = counted(problems.error_count(), "problem");
            let text = format!("found {count} in the project's source; nothing was changed");
            message(RED, "error", text);
        }
        None => message(RED, "error", format!("{error:#}")),
    }
}

/// A bar that tells how far a long job is. It shows on stderr after half a second, only on a terminal, and is
/// erased when dropped.
pub struct Progress {
    label: String,
    done: u64,
    total: u64,
    /// When to draw next. Never, if stderr is no terminal.
    due: Option<Instant>,
    /// The columns that are drawn now.
    width: usize,
}

impl Progress {
    /// A line that wraps cannot be erased.
    const MAX_LABEL: usize = 50;
    const BAR: usize = 20;

    /// Starts a job of `total` steps.
    pub fn new(label: &str, total: u64) -> Self {
        let is_watched = std::io::stderr().is_terminal();
        Self {
            label: deunicode::deunicode(&printable(label))
                .chars()
                .take(Self::MAX_LABEL)
                .collect(),
            done: 0,
            total: total.max(1),
            due: is_watched.then(|| Instant::now() + Duration::from_millis(500)),
            width: 0,
        }
    }

    /// Counts `steps` more as done.
    pub fn advance(&mut self, steps: u64) {
        self.done = (self.done + steps).min(self.total);
        if self.due.is_some_and(|due| due <= Instant::now()) {
            let line = self.line();
            let _ = write!(anstream::stderr(), "\r{DIM}{line}{DIM:#}");
            self.width = line.len();
            self.due = Some(Instant::now() + Duration::from_millis(100));
        }
    }

    fn line(&self) -> String {
        let percent = (self.done * 100 / self.total) as usize;
        let (filled, width) = ("#".repeat(percent * Self::BAR / 100), Self::BAR);
        format!("{} [{filled:-<width$}] {percent:>3}%", self.label)
    }

    /// Erases the line, to make way for other output. A later [`Self::advance`] draws it again.
    pub fn clear(&mut self) {
        let width = std::mem::take(&mut self.width);
        if width > 0 {
            let _ = write!(anstream::stderr(), "\r{:width$}\r", "");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bar_fills_and_fits_in_80_columns() {
        let mut progress = Progress::new("pods", 8);
        progress.advance(2);
        assert_eq!(progress.line(), "pods [#####---------------]  25%");
        progress.advance(100);
        assert_eq!(progress.line(), "pods [####################] 100%");
        assert!(Progress::new(&"長".repeat(99), 0).line().len() < 80);
    }
}
