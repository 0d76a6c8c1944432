use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The desired state of a Widget.
#[derive(CustomResource, Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[kube(group = "shop.example.com", version = "v3", kind = "Widget")]
#[kube(plural = "widgets", namespaced)]
#[serde(rename_all = "camelCase")]
pub struct WidgetSpec {
    /// What to run.
    pub image: String,
    /// How many to run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<u16>,
    /// How long to wait for one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = 9999))]
    pub timeout_seconds: Option<u16>,
    /// Whether it is on sale.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
}
