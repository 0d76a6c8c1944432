//! What a CustomResourceDefinition defines.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::catalogue::Resource;

/// One entry of a CRD's `versions`.
pub struct CrdVersion<'a> {
    /// Its names and scope, with no Rust type.
    pub resource: Resource,
    /// Whether objects are stored at this version.
    pub is_stored: bool,
    /// Its `openAPIV3Schema`.
    pub schema: &'a Value,
}

/// Whether `object` is a CRD.
pub fn is_crd(object: &Value) -> bool {
    object["kind"] == "CustomResourceDefinition"
}

/// The name of `crd`.
pub fn name_of(crd: &Value) -> &str {
    crd["metadata"]["name"].as_str().unwrap_or_default()
}

/// The versions of `crd`, in its own order.
pub fn versions(crd: &Value) -> Result<Vec<CrdVersion<'_>>> {
    let fix = "save it with `kubectl get crd NAME -o yaml`";
    ensure!(
        crd["apiVersion"] == "apiextensions.k8s.io/v1",
        "this CRD is not apiextensions.k8s.io/v1; {fix}"
    );
    let required = |pointer: &str| {
        let value = crd.pointer(pointer).and_then(Value::as_str);
        value.filter(|text| !text.is_empty()).with_context(|| {
            let field = pointer[1..].replace('/', ".");
            format!("this CRD has no `{field}`; {fix}")
        })
    };
    required("/spec/versions/0/name")?;
    let scope = required("/spec/scope")?;
    let namespaced = scope.eq_ignore_ascii_case("Namespaced");
    ensure!(
        namespaced || scope.eq_ignore_ascii_case("Cluster"),
        "this CRD's scope is {scope:?}; write Namespaced or Cluster"
    );
    let entries = crd["spec"]["versions"].as_array().into_iter().flatten();
    let versions = entries.enumerate().map(|(index, entry)| {
        Ok(CrdVersion {
            resource: Resource::custom(
                required("/spec/group")?.parse()?,
                required(&format!("/spec/versions/{index}/name"))?.parse()?,
                required("/spec/names/kind")?.parse()?,
                required("/spec/names/plural")?.parse()?,
                namespaced,
                None,
            ),
            is_stored: entry["storage"] == true,
            schema: &entry["schema"]["openAPIV3Schema"],
        })
    });
    versions.collect()
}
