kb-rs init --project-name widgets --domain example.com --helm
kb-rs create api --group shop --version v1 --kind Widget --make=false
kb-rs create api --group shop --version v2 --kind Widget --make=false
kb-rs create api --group shop --version v3 --kind Widget --make=false
kb-rs create webhook --group shop --version v2 --kind Widget --conversion --spoke v1,v3
kb-rs create webhook --group shop --version v2 --kind Widget
