use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The desired state of a Widget.
// +kubebuilder:storageversion
#[derive(CustomResource, Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[kube(group = "shop.example.com", version = "v1", kind = "Widget")]
#[kube(plural = "widgets", namespaced)]
#[serde(rename_all = "camelCase")]
pub struct WidgetSpec {
    /// What to run.
    pub image: String,
    /// How many to run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u16>,
    /// How long to wait for one, as in `90s`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern("^(0|[1-9][0-9]{0,3})s$"))]
    pub timeout: Option<String>,
}
