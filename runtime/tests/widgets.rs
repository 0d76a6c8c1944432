//! A kind with three versions, for the fixture server and the tests. v2 is the hub.

use anyhow::Context;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kb_runtime::conversion::Conversion;
use serde_json::{Value, json};

/// Declares a version of Widget from the properties of its `spec` and `status`.
macro_rules! widget_version {
    ($type:ident, $name:literal, $spec:tt) => {
        widget_version!($type, $name, $spec, {});
    };
    ($type:ident, $name:literal, $spec:tt, $status:tt) => {
        pub struct $type;

        impl kube::CustomResourceExt for $type {
            fn crd() -> $crate::widgets::Crd {
                $crate::widgets::crd($name, serde_json::json!($spec), serde_json::json!($status))
            }

            fn crd_name() -> &'static str {
                "widgets.shop.example.com"
            }

            fn api_resource() -> kube::core::ApiResource {
                let kind = kube::core::GroupVersionKind::gvk("shop.example.com", $name, "Widget");
                kube::core::ApiResource::from_gvk(&kind)
            }

            fn shortnames() -> &'static [&'static str] {
                &[]
            }
        }
    };
}

pub type Crd = CustomResourceDefinition;

pub fn crd(version: &str, spec: Value, status: Value) -> Crd {
    let properties = json!({"spec": object(spec), "status": object(status)});
    serde_json::from_value(json!({
        "metadata": {"name": "widgets.shop.example.com"},
        "spec": {
            "group": "shop.example.com",
            "names": {"kind": "Widget", "plural": "widgets"},
            "scope": "Namespaced",
            "versions": [{
                "name": version,
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": object(properties)},
            }],
        },
    }))
    .unwrap()
}

pub fn object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

pub fn list(item_properties: Value) -> Value {
    json!({"type": "array", "items": object(item_properties)})
}

pub fn string() -> Value {
    json!({"type": "string"})
}

pub fn count() -> Value {
    json!({"type": "integer", "format": "uint32", "minimum": 0})
}

pub fn anything() -> Value {
    json!({"x-kubernetes-preserve-unknown-fields": true})
}

widget_version!(V1, "v1", {
    "image": string(),
    "size": count(),
    "timeout": {"type": "string", "pattern": "^(0|[1-9][0-9]{0,3})s$"},
    "legacy": string(),
    "ports": list(json!({"name": string(), "number": count()})),
    "payload": anything(),
}, {"ready": count()});

widget_version!(V2, "v2", {
    "image": string(),
    "replicas": count(),
    "timeoutSeconds": {"type": "integer", "minimum": 0, "maximum": 9999},
    "color": string(),
    "enabled": {"type": "boolean"},
    "endpoints": list(json!({
        "name": string(),
        "port": count(),
        "protocol": {"type": "string", "enum": ["TCP", "UDP"]},
    })),
    "payload": anything(),
}, {"ready": count(), "phase": string()});

widget_version!(V3, "v3", {
    "image": string(),
    "scale": object(json!({"replicas": count(), "most": count()})),
    "timeoutSeconds": {"type": "integer", "minimum": 0, "maximum": 9999},
    "color": string(),
    "payload": anything(),
}, {"ready": count(), "phase": string()});

pub fn convert_v1(conversion: &mut Conversion<V1, V2>) {
    conversion
        .rename("spec.size", "spec.replicas")
        .convert("spec.timeout", "spec.timeoutSeconds", seconds, |seconds| {
            Ok(format!("{seconds}s"))
        })
        .rename("spec.ports[].number", "spec.endpoints[].port")
        .rename("spec.ports", "spec.endpoints")
        .keep("spec.legacy")
        .keep("spec.color")
        .keep("spec.enabled")
        .keep("spec.endpoints[].protocol")
        .discard("status.phase");
}

pub fn convert_v3(conversion: &mut Conversion<V3, V2>) {
    conversion
        .rename("spec.scale.replicas", "spec.replicas")
        .keep("spec.scale.most")
        .keep("spec.enabled")
        .keep("spec.endpoints");
}

/// Careless with its input, as a project's code may be.
fn seconds(text: String) -> anyhow::Result<u32> {
    assert!(!text.starts_with("panic"), "cannot bear {text}");
    let digits = text
        .strip_suffix('s')
        .with_context(|| format!("{text} has no unit"))?;
    digits.parse().context("not a number of seconds")
}
