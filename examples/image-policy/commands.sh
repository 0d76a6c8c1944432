kb-rs init --project-name image-policy --domain example.com
kb-rs create webhook --workloads --name images --programmatic-validation
