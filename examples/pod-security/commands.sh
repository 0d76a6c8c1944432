kb-rs init --project-name pod-security --domain example.com
kb-rs create webhook --workloads --name security --programmatic-validation
