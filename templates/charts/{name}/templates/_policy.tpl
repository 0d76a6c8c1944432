{{/* The text of the policy file. */}}
{{- define "kb.policy" -}}
{{- if kindIs "invalid" .Values.policy -}}
{{- (include "kb.generated" . | fromYaml).policy -}}
{{- else if kindIs "string" .Values.policy -}}
{{- .Values.policy -}}
{{- else -}}
{{- toYaml .Values.policy -}}
{{- end -}}
{{- end -}}

{{/* The path of the webhook that a policy names. Takes (list $generated name). */}}
{{- define "kb.pathOf" -}}
{{- $name := last . | toString -}}
{{- $paths := list -}}
{{- range (first .).handlers -}}
{{- if has $name (list .name (splitList "." .name | first)) -}}
{{- $paths = append $paths .path | uniq -}}
{{- end -}}
{{- end -}}
{{- if ne (len $paths) 1 -}}
{{- fail (printf "policy: there is %s webhook called %q; write a name that `kb-rs list` shows" (ternary "no" "more than one" (empty $paths)) $name) -}}
{{- end -}}
{{- first $paths -}}
{{- end -}}

{{/* Fails if a mapping has a key that is not listed. Takes (list mapping keys). */}}
{{- define "kb.onlyKeys" -}}
{{- range $key, $value := first . -}}
{{- if not (has $key (last $)) -}}
{{- fail (printf "policy: `%s: %v` is not understood; the keys here are %s" $key $value (join ", " (last $))) -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{/* Checks the policy, and gives the paths that it relaxes as JSON. Takes (list $ $generated). */}}
{{- define "kb.relaxedPaths" -}}
{{- $generated := last . -}}
{{- $policy := include "kb.policy" (first .) | fromYaml -}}
{{- include "kb.onlyKeys" (list $policy (list "settings" "webhooks" "exceptions")) -}}
{{- range $exception := $policy.exceptions -}}
{{- include "kb.onlyKeys" (list . (list "webhook" "namespace" "kind" "name" "until" "reason")) -}}
{{- if not (and .webhook .until .reason (or .namespace .name)) -}}
{{- fail (printf "policy: the exception %s is not complete; give its webhook, until, reason, and a namespace or object" (toJson .)) -}}
{{- end -}}
{{- $_ := include "kb.pathOf" (list $generated .webhook) -}}
{{- end -}}
{{- $mutators := list -}}
{{- range $generated.handlers -}}
{{- if .mutates -}}
{{- $mutators = append $mutators .path -}}
{{- end -}}
{{- end -}}
{{- $relaxed := list -}}
{{- range $name, $entry := $policy.webhooks -}}
{{- $path := include "kb.pathOf" (list $generated $name) -}}
{{- if not (kindIs "map" $entry) -}}
{{- fail (printf "policy: %s has no mapping; write one such as {mode: warn}" $name) -}}
{{- end -}}
{{- include "kb.onlyKeys" (list $entry (list "mode")) -}}
{{- /* YAML reads a bare `off` as false. */ -}}
{{- $mode := dig "mode" "enforce" $entry | toString | lower | replace "false" "off" -}}
{{- $modes := ternary (list "enforce" "off") (list "enforce" "warn" "off") (has $path $mutators) -}}
{{- if not (has $mode $modes) -}}
{{- fail (printf "policy: %s is not a mode of %s; write one of %s" $mode $name (join ", " $modes)) -}}
{{- else if ne $mode "enforce" -}}
{{- $relaxed = append $relaxed $path -}}
{{- end -}}
{{- end -}}
{{- /* A bundle fails open only if all its members do. */ -}}
{{- $closed := list -}}
{{- range $generated.handlers -}}
{{- if and .bundle (not .failsOpen) (not (has .path $relaxed)) -}}
{{- $closed = append $closed .bundle.path -}}
{{- end -}}
{{- end -}}
{{- range $generated.handlers -}}
{{- if and .bundle (not (has .bundle.path $closed)) -}}
{{- $relaxed = append $relaxed .bundle.path -}}
{{- end -}}
{{- end -}}
{{- toJson $relaxed -}}
{{- end -}}
