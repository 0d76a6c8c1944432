//! The record of what generated files were made from.

/// Where the record is kept, from the project's root.
pub const RECORD_PATH: &str = ".kb-rs/markers";

/// The lines of one file that generated files depend on, each prefixed with `path`: for a source
/// file, its markers and the name of what each stands above; for `PROJECT`, its settings.
pub fn recorded_lines(path: &str, text: &str) -> Vec<String> {
    let mut recorded = Vec::new();
    let mut below_marker = false;
    for line in text.trim_start_matches('\u{feff}').lines().map(str::trim) {
        if path == "PROJECT" {
            let setting = Some(without_comment(line)).filter(|it| !["", "---", "..."].contains(it));
            recorded.extend(setting.map(|setting| format!("{path}: {setting}")));
        } else if may_hold_marker(line) {
            recorded.push(format!("{path}: {line}"));
            below_marker = true;
        } else if below_marker && !line.starts_with("//") {
            let mut words = line.split([' ', '(', '<', '{']);
            if let Some(name) = words
                .find(|word| matches!(*word, "fn" | "struct"))
                .and_then(|_| words.next())
            {
                recorded.push(format!("{path}: {name}"));
                below_marker = false;
            }
        }
    }
    recorded
}

/// What the record holds for a line: its FNV-1a hash, so that a search finds each marker once.
pub fn entry(line: &str) -> String {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", line.bytes().fold(0xcbf2_9ce4_8422_2325, step))
}

/// Prose that quotes a marker in backticks is none.
fn may_hold_marker(line: &str) -> bool {
    let mut starts = (line.match_indices("+kubebuilder")).chain(line.match_indices("+kb-rs"));
    starts.any(|(start, _)| !line[..start].ends_with('`'))
}

/// A line of `PROJECT` up to its comment. No setting can hold a `#`.
pub fn without_comment(line: &str) -> &str {
    line.split('#').next().unwrap_or(line).trim_end()
}
