# Sorts kustomize's output, whose layout is fixed, into one file in `folder` for each step of a
# deploy: namespaces, crds, their guards, foreign-crds (only their conversion is ours), server,
# webhooks, others.

function part_of() {
  if (kind == "Namespace") return "namespaces"
  if (kind == "CustomResourceDefinition") return has_names ? "crds" : "foreign-crds"
  if (guarded_crd != "") return "guards"
  if (kind == "Deployment") return "server"
  return kind ~ /WebhookConfiguration$/ ? "webhooks" : "others"
}

/^---$/ {
  if (kind == "Service") services[namespace "/" name]
  if (marked_namespace != "" && marked_namespace != namespace) {
    problem = name " belongs in " marked_namespace ", but your overlay moves it to " namespace \
      "; copy config/default/namespaces.yaml there, and list it under `transformers:`"
  }
  # A CRD or guard that an overlay brings comes first, and stands in place of that in config/crd.
  crd = kind == "CustomResourceDefinition" ? name : guarded_crd
  if (kind != "" && !(crd != "" && seen[kind, crd]++)) {
    if (converter_name != "") converters[name] = converter_namespace "/" converter_name
    printf "---\n%s", text > (folder "/" part_of())
  }
  text = kind = name = namespace = marked_namespace = guarded_crd = converter_name = has_names = ""
  next
}

/^[a-z]/ { section = $1 }
/^    [a-z]/ { subsection = $1 }
/^kind: / { kind = $2 }
section == "metadata:" && /^  name: / { name = $2 }
section == "metadata:" && /^  namespace: / { namespace = $2 }
section == "metadata:" && /^    kb-rs-namespace: / { marked_namespace = $2 }
section == "metadata:" && /^    kb-rs-guards: / { guarded_crd = $2 }
section == "spec:" && /^  names:$/ { has_names = 1 }
subsection == "webhook:" && /^          name: / { converter_name = $2 }
subsection == "webhook:" && /^          namespace: / { converter_namespace = $2 }
{ text = text $0 "\n" }

ENVIRON["ENCODED_CA_BUNDLE"] != "" && /^(  |      )clientConfig:$/ {
  sub(/c.*/, "")
  text = text $0 "  caBundle: " ENVIRON["ENCODED_CA_BUNDLE"] "\n"
}

END {
  for (crd in converters) {
    if (!(converters[crd] in services)) {
      problem = crd " would be converted by " converters[crd] ", a Service that CONFIG does not have" \
        "; add config/crd (and any config/crd/foreign) to your overlay's resources"
    }
  }
  if (problem != "") {
    print "error: " problem > "/dev/stderr"
    exit 1
  }
}
