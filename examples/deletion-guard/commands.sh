kb-rs init --project-name deletion-guard --domain example.com
kb-rs create webhook --group core --kind Namespace --programmatic-validation --verbs delete
