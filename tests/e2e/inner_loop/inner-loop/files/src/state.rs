//! Reads at start-up in the way that the variable `AT_START` names.

use k8s_openapi::api::core::v1::ConfigMap;
use kb_runtime::Startup;
use kube::Api;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};

pub struct State {
    pub client: kube::Client,
}

impl State {
    pub async fn new(startup: Startup) -> anyhow::Result<Self> {
        let client = startup.client();
        let maps = Api::<ConfigMap>::namespaced(client.clone(), "shop");
        match std::env::var("AT_START").unwrap_or_default().as_str() {
            "get" => _ = maps.get("settings").await?,
            "list" => _ = maps.list(&Default::default()).await?,
            "watch" => {
                let hold = startup.hold_readiness("filling the cache");
                tokio::spawn(async move {
                    _ = maps.watch(&Default::default(), "0").await;
                    drop(hold);
                });
            }
            "get-goose" => {
                let kind = GroupVersionKind::gvk("farm.example.com", "v1", "Goose");
                let geese = ApiResource::from_gvk_with_plural(&kind, "geese");
                let geese = Api::<DynamicObject>::all_with(client.clone(), &geese);
                geese.get("gander").await?;
            }
            _ => {}
        }
        Ok(Self { client })
    }
}
