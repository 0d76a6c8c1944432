kb-rs init --project-name guardrails --domain example.com --helm
kb-rs create webhook --workloads --name images --programmatic-validation --bundle workloads
kb-rs create webhook --workloads --name resources --programmatic-validation --bundle workloads
kb-rs create webhook --group core --kind Pod --name sidecar --defaulting
kb-rs create webhook --group networking --kind Ingress --name hosts --programmatic-validation
