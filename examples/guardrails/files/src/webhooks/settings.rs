use kb_runtime::Quantity;

// +kb-rs:settings
#[derive(serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// Where images may come from: a registry, or a folder in one.
    pub registries: Vec<String>,
    /// For a whole Pod.
    pub max_memory: Quantity,
    pub sidecar_image: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            registries: vec!["registry.example.com".into()],
            max_memory: "2Gi".parse().expect("a quantity"),
            sidecar_image: "registry.example.com/log-shipper:2.4".into(),
        }
    }
}
