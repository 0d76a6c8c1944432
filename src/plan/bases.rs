//! The bases of three-way merges: each scaffolded file as kb-rs last rendered it.
//!
//! They share one file. Text is in hexadecimal, so that a search of the project does not find it
//! twice. Each line is encoded alone, so that git merges the bases as it merges the files.

use anyhow::{Context, Result};

use super::merge::ensure_resolved;
use super::{Files, Plan};

const PATH: &str = ".kb-rs/scaffold";
const HEADER: &str = "# What kb-rs last scaffolded, for merging newer templates. Do not edit.\n";
const FILE_START: &str = "= ";

fn encode(bases: &Files) -> String {
    let mut bases = Vec::from_iter(bases);
    // One setting adds the chart, and another the first file of config/. Git cannot merge two
    // additions at one place.
    bases.sort_by_key(|(path, _)| path.starts_with("charts/"));
    let mut record = HEADER.to_owned();
    for (path, text) in bases {
        record.extend([FILE_START, &hex::encode(path), "\n"]);
        record.extend(text.split_inclusive('\n').map(|it| hex::encode(it) + "\n"));
    }
    record
}

fn decode(record: &str) -> Option<Files> {
    let text_of = |line: &str| String::from_utf8(hex::decode(line).ok()?).ok();
    let mut bases: Vec<(String, String)> = Vec::new();
    for line in record.lines().filter(|line| !line.starts_with('#')) {
        match line.strip_prefix(FILE_START) {
            Some(path) => bases.push((text_of(path).filter(|it| is_inside(it))?, String::new())),
            None => bases.last_mut()?.1 += &text_of(line)?,
        }
    }
    (!bases.is_empty()).then(|| bases.into_iter().collect())
}

/// Nobody can review an encoded path, so none may lead out of the project.
fn is_inside(path: &str) -> bool {
    !path.contains(['\\', ':']) && path.split('/').all(|part| !["", ".."].contains(&part))
}

impl Plan {
    /// The bases, by path. A project that is only being planned has none.
    pub fn bases(&self) -> Result<Files> {
        let record = self.read(PATH)?;
        if record.is_none() && !self.root.join(super::LOCK_FILE).exists() {
            return Ok(Files::new());
        }
        let record = record.unwrap_or_default();
        ensure_resolved([(PATH, record.clone())])?;
        decode(&record).with_context(|| {
            format!("{PATH} is missing or damaged; restore it from version control")
        })
    }

    /// Plans for the bases to be `bases`.
    pub fn set_bases(&mut self, bases: &Files) -> Result<()> {
        self.write(PATH, encode(bases))
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::btree_map;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest::proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn any_text_comes_back(bases in btree_map("(charts/)?[a-z =#]{1,4}", "[\n\r =#<aé]{0,20}", 1..5)) {
            assert_eq!(decode(&encode(&bases)), Some(bases));
        }
    }

    #[test]
    fn a_damaged_record_is_not_read() {
        let outside = |path: &str| encode(&[(path.to_owned(), String::new())].into());
        for record in [
            "",
            "61\n",
            "= 61\n6\n",
            "= 61\nff\n",
            &outside("../a"),
            &outside("/a"),
        ] {
            assert_eq!(decode(record), None, "{record}");
        }
    }
}
