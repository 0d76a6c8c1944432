kb-rs init --project-name demo --domain example.com
kb-rs create webhook --group apps --kind Deployment
