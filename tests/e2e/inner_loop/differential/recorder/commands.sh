kb-rs init --project-name recorder --domain example.com
