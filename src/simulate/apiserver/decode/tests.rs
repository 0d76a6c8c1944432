use serde_json::{Value, json};

use super::Form;
use crate::model::catalogue::BUILT_IN;
use crate::model::crd::Crd;

/// The faults of `object`, which is left decoded.
fn decode(form: Form, object: &mut Value) -> Vec<String> {
    let faults = form.decode(object);
    let mut again = object.clone();
    form.decode(&mut again);
    assert_eq!(again, *object, "decoding twice changes it");
    faults.iter().map(ToString::to_string).collect()
}

fn core(kind: &str) -> Form<'static> {
    Form::built_in("v1", kind).unwrap()
}

#[test]
fn every_kind_past_alpha_has_a_form() {
    for resource in BUILT_IN.iter().filter(|it| !it.version.contains("alpha")) {
        let form = Form::built_in(&resource.object_api_version, &resource.object_kind);
        let form = form.unwrap_or_else(|| panic!("{} has no form", resource.name()));
        assert_eq!(decode(form, &mut json!({})), [""; 0]);
    }
}

#[test]
fn a_pod_is_written_back_as_go_would() {
    let mut pod = json!({
        "metadata": {"creationTimestamp": null, "labels": {"a": null}, "annotations": {},
            "deletionTimestamp": "2025-01-31T12:00:00.5+02:00"},
        "spec": {"hostNetwork": false, "securityContext": {"runAsNonRoot": false, "runAsUser": 1.0},
            "overhead": {"cpu": 0.5, "memory": "1.5Gi"}, "containers": [{"args": []}]},
    });
    assert_eq!(decode(core("Pod"), &mut pod), [""; 0]);
    let expected = json!({
        "metadata": {"labels": {"a": ""}, "deletionTimestamp": "2025-01-31T10:00:00Z"},
        "spec": {"securityContext": {"runAsNonRoot": false, "runAsUser": 1},
            "overhead": {"cpu": "500m", "memory": "1536Mi"},
            "containers": [{"name": "", "resources": {}}]},
        "status": {},
    });
    assert_eq!(pod, expected);
}

#[test]
fn faults_name_their_place_and_their_fix() {
    let mut pod = json!({
        "metadata": {"labels": {"example.com/a": true}, "creationTimestamp": "today"},
        "spec": {"HostPID": true, "priority": 3_000_000_000_u32, "volumes": {}, "overhead": {"cpu": "1GB"},
            "containers": [{"resource": {}, "ports": [{"containerPort": "80"}], "replicas": 1}]},
    });
    assert_eq!(
        decode(core("Pod"), &mut pod),
        [
            r#"metadata.labels["example.com/a"]: is a boolean, and Kubernetes needs a string; put it in quotes"#,
            "metadata.creationTimestamp: is not a time; write it like 2025-01-31T12:00:00Z",
            "spec.HostPID: unknown field; did you mean `hostPID`?",
            "spec.priority: does not fit in 32 bits; write a number from -2147483648 to 2147483647",
            "spec.volumes: is a map, and Kubernetes needs a list; start each item with `- `",
            "spec.overhead.cpu: is not a quantity; write a number and a suffix, such as 500m, 2 or 128Mi",
            "spec.containers[0].resource: unknown field; did you mean `resources`?",
            "spec.containers[0].ports[0].containerPort: is a string, and Kubernetes needs an integer; write digits, without quotes",
            "spec.containers[0].replicas: unknown field; check its indentation, or remove it",
        ]
    );
}

#[test]
fn a_secrets_data_is_checked_and_never_quoted() {
    let mut secret = json!({"data": {"wrapped": "YW\nJ=\n", "plain": "hunter2"}});
    assert_eq!(
        decode(core("Secret"), &mut secret),
        ["data.plain: is not base64; encode it, for example with `base64 -w0`"]
    );
    assert_eq!(secret["data"]["wrapped"], "YWI=");
}

#[test]
fn an_unknown_kind_has_only_its_metadata_checked() {
    let mut object = json!({"metadata": {"label": {}}, "spec": {"a": null}});
    assert_eq!(
        decode(Form::unknown(), &mut object),
        ["metadata.label: unknown field; did you mean `labels`?"]
    );
    assert_eq!(object, json!({"metadata": {}, "spec": {"a": null}}));
}

#[test]
fn a_custom_resource_is_pruned_and_defaulted() {
    let schema = json!({"type": "object", "properties": {
        "size": {"type": "integer", "default": 1},
        "name": {"type": "string"},
        "note": {"type": "string", "nullable": true, "default": "none"},
        "count": {"type": "integer"},
        "parents": {"type": "array", "items": {"type": "object", "properties": {
            "kind": {"type": "string", "default": "Gateway"}}}},
        "limits": {"type": "object", "additionalProperties": {"type": "integer", "default": 2}},
        "template": {"type": "object", "x-kubernetes-embedded-resource": true,
            "x-kubernetes-preserve-unknown-fields": true},
    }});
    let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "spec": {
        "group": "example.com", "scope": "Cluster", "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "schema": {"openAPIV3Schema": schema}}],
    }});
    let crd = Crd::from_json(&crd).unwrap();
    let mut widget = json!({
        "kind": "Widget", "size": null, "name": null, "note": null, "count": "2",
        "parents": [{"kinds": 1}], "limits": {"a": null},
        "template": {"metadata": {"labels": {}}, "spec": {"a": null}},
    });
    assert_eq!(
        decode(Form::custom(&crd.versions[0]), &mut widget),
        [
            "count: is a string, and Kubernetes needs an integer; write digits, without quotes",
            "parents[0].kinds: unknown field; did you mean `kind`?",
        ]
    );
    let expected = json!({
        "kind": "Widget", "size": 1, "note": null, "count": "2",
        "parents": [{"kind": "Gateway"}], "limits": {"a": 2},
        "template": {"metadata": {}, "spec": {"a": null}},
    });
    assert_eq!(widget, expected);
}

mod quantities {
    use crate::simulate::apiserver::Quantity;

    fn read(text: &str) -> Quantity {
        text.parse().unwrap()
    }

    #[test]
    fn are_written_as_kubernetes_writes_them() {
        let cases = "0.5=500m 1000=1k 1.5Gi=1536Mi 1024Mi=1Gi 0.5Ki=512 1.1Ki=1126400m 0Gi=0 \
            +1=+1 1.500=1.500 1E3=1E3 1e4=10e3 1e-10=1e-9 -0.1n=-1n 9Ei=9223372036854775807 .=0";
        for (text, canonical) in cases.split(' ').filter_map(|it| it.split_once('=')) {
            assert_eq!(read(text).to_string(), canonical, "{text}");
        }
        for text in ["", "1K", "1 Gi", "1.2.3", "1e", "1Mi2", "--1", "é"] {
            assert!(text.parse::<Quantity>().is_err(), "{text}");
        }
    }

    #[test]
    fn are_added_compared_and_rounded_by_value() {
        assert_eq!(
            (read("0") + read("1Gi") + read("512Mi")).to_string(),
            "1536Mi"
        );
        assert_eq!(read("1Ki"), read("1024"));
        assert!(read("-1e99") < read("1n") && read("1n") < read("1e99"));
        assert_eq!(read("1100u").round_up_to_milli().to_string(), "2m");
    }

    #[test]
    fn keep_their_value_when_written_and_read_again() {
        let mut random = fastrand::Rng::with_seed(1);
        let suffixes = ["", "n", "m", "k", "G", "Ki", "Gi", "e2", "e-4"];
        for _ in 0..2000 {
            let (whole, fraction) = (random.i32(-9999..9999), random.u32(..999));
            let quantity = read(&format!(
                "{whole}.{fraction}{}",
                random.choice(suffixes).unwrap()
            ));
            assert_eq!(read(&quantity.to_string()), quantity);
        }
    }
}
