//! Reading and writing `PROJECT`.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::model::settings::{FORMAT_VERSION, Settings};
use crate::shared::marker_record::without_comment;
use crate::yaml;

/// The file's name, in the project's root.
pub const PATH: &str = "PROJECT";

/// Reads the text of `PROJECT`.
pub fn parse(text: &str) -> Result<Settings> {
    ensure!(
        !text.contains("\n<<<<<<<"),
        "PROJECT holds a merge conflict; resolve it, then run `kb-rs update`"
    );
    let documents: Vec<Value> = yaml::parse_all(text).context("PROJECT is not valid YAML")?;
    let [document] = &documents[..] else {
        bail!(
            "PROJECT must hold one YAML document, but holds {}; restore it from version control",
            documents.len()
        );
    };
    ensure!(
        document.get("layout").is_none(),
        "this is a Go kubebuilder project, which kb-rs cannot work on; bring it over with \
         `kb-rs init NEW_FOLDER --from THIS_FOLDER`"
    );
    let format = document["formatVersion"].as_u64().context(
        "PROJECT has no numeric `formatVersion`, so it is not a kb-rs project's; restore it from \
         version control",
    )?;
    ensure!(
        format <= FORMAT_VERSION.into(),
        "PROJECT has format version {format}, and kb-rs {} reads up to {FORMAT_VERSION}; install \
         kb-rs {}",
        crate::VERSION,
        document["cliVersion"]
            .as_str()
            .unwrap_or("in a newer version"),
    );
    let settings: Settings = yaml::parse_all(text)
        .context("PROJECT has a bad setting")?
        .remove(0);
    settings.validate().context("PROJECT has a bad setting")?;
    Ok(settings)
}

/// The text of a `PROJECT` that holds `settings`.
pub fn write(settings: &Settings) -> Result<String> {
    Ok(format!(
        "# This project's settings. Change them with `kb-rs edit`.\n{}",
        yaml::write(settings)?
    ))
}

/// `text` changed to hold `settings`. Each comment stays with its key, or else goes to the end.
pub fn rewrite(text: &str, settings: &Settings) -> Result<String> {
    if parse(text)? == *settings {
        return Ok(text.to_owned());
    }
    let key_of = |line: &str| line.split(':').next().unwrap_or(line).trim().to_owned();
    // Each key, with the lines above it and the end of its own.
    let (mut remarks, mut above) = (Vec::new(), String::new());
    for line in text.lines() {
        let setting = without_comment(line);
        if setting.trim().is_empty() {
            above.extend([line, "\n"]);
        } else {
            let above = std::mem::take(&mut above);
            remarks.push((key_of(setting), above, &line[setting.len()..]));
        }
    }
    let mut rewritten = String::new();
    for line in yaml::write(settings)?.lines() {
        let found = remarks.iter().position(|(key, ..)| *key == key_of(line));
        let (_, above, beside) = found.map(|index| remarks.remove(index)).unwrap_or_default();
        rewritten.extend([&above, line, beside, "\n"]);
    }
    for (_, above, beside) in remarks {
        rewritten += &above;
        if beside.contains('#') {
            rewritten.extend([beside.trim(), "\n"]);
        }
    }
    Ok(rewritten + &above)
}
