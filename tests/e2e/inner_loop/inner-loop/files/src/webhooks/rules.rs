//! One webhook for each thing that a handler can see or do.

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{ConfigMap, Container, Pod, Secret, Service};
use kb_runtime::connect::PodExecOptions;
use kb_runtime::prelude::*;
use kube::Api;

use crate::state::State;

// +kubebuilder:webhook:path=/sidecar,mutating=true,failurePolicy=fail,sideEffects=None,groups="",resources=pods,verbs=create,versions=v1,name=sidecar.test.example.com,admissionReviewVersions=v1
// +kb-rs:objectSelector=sidecar
pub async fn sidecar(pod: &mut Pod, _: &Request<Pod>, _: &State) -> Verdict {
    let proxy = Container {
        name: "proxy".into(),
        image: Some("proxy:1".into()),
        ..Container::default()
    };
    pod.spec.get_or_insert_default().containers.insert(0, proxy);
    Ok(allow())
}

// +kubebuilder:webhook:path=/pods,mutating=false,failurePolicy=fail,sideEffects=None,groups="",resources=pods,verbs=create;update;delete,versions=v1,name=pods.test.example.com,admissionReviewVersions=v1
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get
pub async fn pods(pod: &Pod, request: &Request<Pod>, state: &State) -> Verdict {
    let namespace = request.namespace().context("a Pod has a namespace")?;
    match pod.labels().get("do").map(String::as_str) {
        Some("describe") => {
            let old = request.old_object()?.map(|old| old.labels().len());
            let (name, user) = (request.name(), request.username());
            let groups = request.user().groups.clone().unwrap_or_default().join("+");
            let operation = request.operation();
            Ok(allow().warn(format!(
                "{operation:?} {namespace}/{name} by {user} of {groups}, old labels: {old:?}"
            )))
        }
        Some("read-settings") => {
            let settings = Api::<ConfigMap>::namespaced(state.client.clone(), namespace);
            match settings.get_opt("settings").await? {
                Some(_) => Ok(allow()),
                None => Err(deny("there are no settings")),
            }
        }
        Some("read-secret") => {
            let secrets = Api::<Secret>::namespaced(state.client.clone(), namespace);
            secrets.get_opt("any").await?;
            Ok(allow())
        }
        Some("name-namespace") => Err(deny(format!("in {}", state.client.default_namespace()))),
        Some("refuse-image") => Err(deny_fields([FieldError::invalid(
            "spec.containers[0].image",
            &pod.annotations()["note"],
        )])),
        Some("write") => {
            let maps = Api::<ConfigMap>::default_namespaced(state.client.clone());
            maps.create(&Default::default(), &Default::default()).await?;
            Ok(allow())
        }
        Some("own-client") => match kube::Config::infer().await {
            Ok(config) => Ok(allow().warn(format!("found {}", config.cluster_url))),
            Err(_) => Ok(allow().warn("found no cluster")),
        },
        Some("quote") => {
            let note = pod.annotations().get("note").cloned().unwrap_or_default();
            println!("printed {note}");
            Err(deny(note))
        }
        Some("hang") => {
            eprintln!("hanging in process {}.", std::process::id());
            std::thread::sleep(std::time::Duration::from_secs(600));
            Ok(allow())
        }
        Some("panic") => panic!("as asked"),
        Some("exit") => std::process::exit(7),
        _ => Ok(allow()),
    }
}

// +kubebuilder:webhook:path=/exec,mutating=false,failurePolicy=fail,sideEffects=None,groups="",resources=pods/exec,verbs=connect,versions=v1,name=exec.test.example.com,admissionReviewVersions=v1
pub async fn exec(_: &PodExecOptions, request: &Request<PodExecOptions>, _: &State) -> Verdict {
    Err(deny(format!("{} may not exec", request.username())))
}

// +kubebuilder:webhook:path=/secrets,mutating=true,failurePolicy=fail,sideEffects=None,groups="",resources=secrets,verbs=create,versions=v1,name=secrets.test.example.com,admissionReviewVersions=v1
pub async fn secrets(secret: &mut Secret, _: &Request<Secret>, _: &State) -> Verdict {
    let data = secret.data.get_or_insert_default();
    let ByteString(password) = data.get_mut("password").context("no password")?;
    password.push(b'!');
    Ok(allow())
}

// +kubebuilder:webhook:path=/services,mutating=false,failurePolicy=fail,sideEffects=None,groups="",resources=services,verbs=create,versions=v1,name=services.test.example.com,admissionReviewVersions=v1
// +kb-rs:matchCondition:name=not-admin,expression=`!authorizer.path('/').check('get').allowed()`
pub async fn services(_: &Service, _: &Request<Service>, _: &State) -> Verdict {
    Ok(allow())
}

// +kubebuilder:webhook:path=/mice,mutating=false,failurePolicy=fail,sideEffects=None,groups=zoo.example.org,resources=mice,verbs=create,versions=v1,name=mice.test.example.com,admissionReviewVersions=v1
pub async fn mice(_: &DynamicObject, _: &Request<DynamicObject>, _: &State) -> Verdict {
    Err(deny("no mice"))
}

// +kubebuilder:webhook:path=/slow,mutating=false,failurePolicy=fail,sideEffects=None,groups="",resources=limitranges,verbs=create,versions=v1,name=slow.test.example.com,admissionReviewVersions=v1,timeoutSeconds=1
pub async fn slow(_: &DynamicObject, _: &Request<DynamicObject>, _: &State) -> Verdict {
    std::thread::sleep(std::time::Duration::from_millis(1200));
    Ok(allow())
}
