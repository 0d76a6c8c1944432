kb-rs init --project-name inner-loop --domain example.com
kb-rs create api --group shop --version v1 --kind Widget --make=false
kb-rs create api --group shop --version v2 --kind Widget --make=false
kb-rs create webhook --group shop --version v2 --kind Widget --conversion --spoke v1
kb-rs create webhook --group shop --version v2 --kind Widget --programmatic-validation
kb-rs create api --group farm --version v1 --kind Goose --plural geese --make=false
