# Carries the namespace's final name into each webhook's exemption for it.
nameReference:
- kind: Namespace
  version: v1
  fieldSpecs:
  - kind: MutatingWebhookConfiguration
    path: webhooks/namespaceSelector/matchExpressions/values
  - kind: ValidatingWebhookConfiguration
    path: webhooks/namespaceSelector/matchExpressions/values
