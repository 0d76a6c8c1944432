# The rule of benches/rules/validate_deployment.rs.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: fixed-tags
spec:
  rules:
  - name: fixed-tags
    match:
      any:
      - resources:
          kinds: [Deployment]
    validate:
      failureAction: Enforce
      message: each image needs a fixed tag
      pattern:
        spec:
          template:
            spec:
              containers:
              - image: "*:* & !*:latest"
