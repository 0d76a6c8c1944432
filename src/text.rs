//! Reading text files the way people save them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use sha2::{Digest, Sha256};

/// One mebibyte, for stating limits.
pub const MIB: usize = 1 << 20;

/// Reads at most `limit` bytes of UTF-8 from `source`, exactly as they are.
pub fn read_from(source: impl Read, name: &str, limit: usize) -> Result<String> {
    let mut bytes = Vec::new();
    source
        .take(limit as u64 + 1)
        .read_to_end(&mut bytes)
        .with_context(|| format!("cannot read {name}"))?;
    ensure!(
        bytes.len() <= limit,
        "{name} is larger than the limit of {} MiB; split it",
        limit / MIB
    );
    // Reading has touched the spare capacity, which may be as large again.
    bytes.shrink_to_fit();
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.iter().filter(|byte| **byte == b'\n').count() + 1;
        anyhow!("{name} is not UTF-8 text (line {line}); save it as UTF-8")
    })
}

/// Reads a file of at most `limit` bytes as [`normalize`]d text.
pub fn read(path: &Path, limit: usize) -> Result<String> {
    let name = path.display().to_string();
    let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
    Ok(normalize(&read_from(file, &name, limit)?))
}

/// Drops a byte order mark and turns CRLF into LF, which is all that Windows changes.
pub fn normalize(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

/// The SHA-256 of `text`, in hexadecimal.
pub fn digest(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}
