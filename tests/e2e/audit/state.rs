use k8s_openapi::api::networking::v1::Ingress;
use kb_runtime::{Cache, Startup};

pub struct State {
    pub client: kube::Client,
    pub ingresses: Cache<Ingress>,
}

// +kubebuilder:rbac:groups=networking.k8s.io,resources=ingresses,verbs=list;watch
impl State {
    pub async fn new(startup: Startup) -> anyhow::Result<Self> {
        let (client, ingresses) = (startup.client(), startup.cache());
        Ok(Self { client, ingresses })
    }
}
