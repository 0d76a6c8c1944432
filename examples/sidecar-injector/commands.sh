kb-rs init --project-name sidecar-injector --domain example.com
kb-rs create webhook --group core --kind Pod --defaulting
