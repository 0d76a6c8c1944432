// +kb-rs:settings
#[derive(Default, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    pub level: Level,
}

/// Which Pod Security Standard to apply. Restricted includes all of baseline.
#[derive(Clone, Copy, Default, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Baseline,
    #[default]
    Restricted,
}
