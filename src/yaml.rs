//! The one place that reads and writes YAML, agreeing with kubectl on what a bare scalar means.

use anyhow::{Result, anyhow};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_saphyr::Options;

use crate::shared::yaml_document::MAX_REPLAYED;
pub use crate::shared::yaml_document::{
    Fault, MAX_DEPTH, Transcript, float, parse as parse_as_kubectl, transcribe,
};

/// Parses every document of `text`, leaving out empty ones.
pub fn parse_all<T: DeserializeOwned>(text: &str) -> Result<Vec<T>> {
    serde_saphyr::from_str_multiple_with_options(text, options(text)).map_err(for_a_person)
}

fn options(text: &str) -> Options {
    // Callers bound the text, so only what can outgrow it needs a budget of its own.
    let nodes = 2 * text.len() + MAX_REPLAYED;
    serde_saphyr::options! {
        legacy_octal_numbers: true,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_documents: nodes,
            max_events: 2 * nodes,
            max_nodes: nodes,
            max_total_scalar_bytes: text.len() + 64 * crate::text::MIB,
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_REPLAYED },
    }
}

fn for_a_person(error: serde_saphyr::Error) -> anyhow::Error {
    anyhow!(error.render_with_formatter(&serde_saphyr::UserMessageFormatter))
}

/// Writes `value` as one document.
pub fn write(value: &impl Serialize) -> Result<String> {
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
    Ok(serde_saphyr::to_string_with_options(value, options)?)
}

/// Writes each of `values` as a document that starts with `---`.
pub fn write_all<T: Serialize>(values: impl IntoIterator<Item = T>) -> Result<String> {
    values
        .into_iter()
        .map(|value| Ok(format!("---\n{}", write(&value)?)))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    #[test]
    fn bare_scalars_mean_what_they_mean_to_kubectl() {
        let text = "{c: no, 'y': 0755, d: 1e3, a: [~, '1.10', 1.10, 2027-01-02], <<: {b: \"on\"}}";
        let expected = json!({"c": false, "y": 493, "d": 1000.0, "a": [null, "1.10", 1.1, "2027-01-02"], "b": "on"});
        assert_eq!(super::parse_all::<Value>(text).unwrap(), [expected]);
    }

    #[test]
    fn strings_that_look_like_something_else_stay_strings() {
        let strings =
            json!({"on": ["no", "y", "0755", "1e3", "1_000", "~", "*", "a: b", " a\n", ""]});
        assert_eq!(
            super::parse_all::<Value>(&super::write(&strings).unwrap()).unwrap(),
            [strings]
        );
    }
}
