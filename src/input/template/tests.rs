use proptest::prelude::*;

use super::Template;
use crate::input::from_text;

const TEMPLATE: &str = r#"{{- define "other" }}
kind: Pod
{{- end }}
{{/* A comment with }} and
kind: Pod */}}
kind: Service
metadata:
  name: {{ .Release.Name }}
---
{{- $tag := "}}" }}
kind: Pod
metadata:
  name: {{ .Release.Name }}-web
  labels:
    {{- include "labels" . | nindent 4 }}
    "a.b/c": d
    {{- if .Values.tier }}
    tier: {{ .Values.tier }}
    {{- end }}
spec:
  {{- if .Values.host }}
  hostNetwork: true
  dnsPolicy: ClusterFirstWithHostNet
  {{- else }}
  dnsPolicy: ClusterFirst
  {{- end }}
  containers:
  {{- if .Values.proxy }}
  - name: proxy # Optional.
    image: proxy
  {{- end }}
  - name: app
    image: "{{ .Values.image }}:{{ $tag }}"
    resources:
{{ toYaml .Values.resources | indent 6 }}
    env:
      {{- range .Values.env }}
      - name: {{ .name }}
        value: {{ .value | quote }}
      {{- end }}
  volumes:
    - name: first
  {{- toYaml .Values.volumes | nindent 4 }}
    - name: last
---
kind: Pod
metadata:
  name: {{ .Release.Name }}-job
"#;

const FIELDS: &str = "labels: {a.b/c: d, tier: x}}, spec: {hostNetwork: true, dnsPolicy: a, \
    volumes: [{name: first}, {name: other}, {name: last}], containers: [{name: app, image: a, \
    resources: {limits: {}}, env: [{name: a, value: a}, {name: b, value: b}]}]}";

fn line(template: &str, name: &str, field: &str) -> usize {
    let text = format!("{{apiVersion: v1, kind: Pod, metadata: {{name: {name}, {FIELDS}}}");
    Template::new(template).line(&from_text("pod", &text).unwrap()[0], field)
}

#[test]
fn a_field_is_followed_as_far_as_there_is_no_doubt() {
    for (field, expected) in [
        ("", 11),
        ("metadata.labels[a.b/c]", 16),
        ("spec.hostNetwork", 22),
        ("spec.containers[0].image", 33),
        ("spec.containers[0].env[1].value", 39),
        ("spec.volumes[0].name", 42),
        // The object lacks it, or an action prints it.
        ("spec.containers[0].securityContext", 32),
        ("spec.containers[0].resources.limits", 34),
        // Either of two places may have written these.
        ("metadata.labels.tier", 14),
        ("spec.dnsPolicy", 20),
        ("spec.volumes[1].name", 41),
    ] {
        for template in [TEMPLATE, &TEMPLATE.replace('\n', "\r\n")] {
            assert_eq!(line(template, "a-web", field), expected, "{field}");
        }
    }
}

#[test]
fn a_document_is_told_by_its_kind_and_name() {
    assert_eq!(line(TEMPLATE, "a-job", "metadata.name"), 48);
    for doubtful in [
        TEMPLATE.replace("-job", ""),
        format!("{TEMPLATE}{{{{ include \"more\" . }}}}"),
    ] {
        assert_eq!(line(&doubtful, "a-web", "metadata.name"), 1);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn a_damaged_template_gives_a_line_that_it_has(start in 0..TEMPLATE.len(), cut in 0..40usize, put in "[-{}: \né]{0,4}") {
        let mut text = TEMPLATE.to_owned();
        text.replace_range(start..(start + cut).min(TEMPLATE.len()), &put);
        let found = line(&text, "a-web", "spec.containers[0].env[1].value");
        prop_assert!((1..=text.lines().count()).contains(&found));
    }
}
