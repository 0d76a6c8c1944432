//! Any manifest is refused, or is written by `try -o yaml` so that it reads back the same.

#![no_main]

use kb_rs::yaml;
use serde_json::Value;

fn read(text: &str) -> Option<Vec<Value>> {
    let documents = yaml::parse_as_kubectl(text).ok()?;
    Some(documents.into_iter().filter(Value::is_object).collect())
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Some(objects) = read(text) {
        let written = yaml::write_all(&objects).unwrap();
        assert_eq!(read(&written), Some(objects), "{written}");
    }
});
