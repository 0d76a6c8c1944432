//! Writing whole objects of built-in kinds, each at its own URL.

use anyhow::{Context, Result};
use serde_json::Value;

use super::Api;
use crate::model::catalogue::BUILT_IN;

/// The URL path of the collection that holds `object`, which is of a built-in kind.
fn collection(object: &Value) -> Result<String> {
    let resource = BUILT_IN
        .iter()
        .filter(|resource| resource.subresource.is_none())
        .find(|it| object["apiVersion"] == *it.object_api_version && object["kind"] == *it.kind)
        .with_context(|| {
            format!(
                "Kubernetes has no {} in {}",
                object["kind"], object["apiVersion"]
            )
        })?;
    let root = if resource.group.is_empty() {
        "api"
    } else {
        "apis"
    };
    let namespace = object["metadata"]["namespace"]
        .as_str()
        .filter(|_| resource.namespaced);
    let scope = namespace.map_or(String::new(), |name| format!("namespaces/{name}/"));
    Ok(format!(
        "/{root}/{}/{scope}{}",
        resource.object_api_version, resource.plural
    ))
}

/// The URL path of `object`.
pub fn path_of(object: &Value) -> Result<String> {
    let name = object["metadata"]["name"].as_str().unwrap_or_default();
    Ok(format!("{}/{name}", collection(object)?))
}

impl Api {
    /// Creates or updates `object`. Unlike a server-side apply, this never reorders a list of webhooks.
    pub fn put(&self, object: &Value) -> Result<()> {
        let path = path_of(object)?;
        let mut reply = self.send("PATCH", &path, "application/merge-patch+json", object)?;
        if reply.status == 404 {
            reply = self.post(&collection(object)?, object)?;
        }
        reply
            .into_body()
            .map(drop)
            .with_context(|| format!("cannot install {path}"))
    }

    /// Deletes the object at `path`, if it is there.
    pub fn delete(&self, path: &str) -> Result<()> {
        let reply = self.send("DELETE", path, "application/json", &Value::Null)?;
        if reply.status != 404 {
            reply
                .into_body()
                .with_context(|| format!("cannot delete {path}"))?;
        }
        Ok(())
    }
}
