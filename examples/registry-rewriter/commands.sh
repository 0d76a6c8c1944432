kb-rs init --project-name registry-rewriter --domain example.com
kb-rs create webhook --group core --kind Pod --defaulting
