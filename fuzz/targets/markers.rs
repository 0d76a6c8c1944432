//! Any source file gives manifests and routes, or an error that can be shown.

#![no_main]

use kb_rs::markers::{self, SourceFile};
use kb_rs::model::settings::Settings;
use kb_rs::render::manifests;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let settings = Settings::new("hooks".parse().unwrap(), "example.com".parse().unwrap());
    let folder = if text.contains("#[kube") {
        "api"
    } else {
        "webhooks"
    };
    let source = SourceFile::new(format!("src/{folder}/fuzzed.rs"), text);
    match markers::read(&[source], &settings) {
        Err(report) => assert!(report.to_string().contains("fuzzed.rs")),
        Ok((blueprint, warnings)) => {
            drop(warnings.to_string());
            let placement = settings.placement();
            let own = blueprint.installed_names(&settings, &placement);
            let objects = manifests::configurations(&blueprint, &own, &placement);
            let written = kb_rs::yaml::write_all(&objects).unwrap();
            assert_eq!(
                kb_rs::yaml::parse_all::<serde_json::Value>(&written).unwrap(),
                objects
            );
        }
    }
});
