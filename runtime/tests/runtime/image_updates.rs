//! On an update of a Pod, a mutator of new Pods edits only the images that the update changes.

use k8s_openapi::api::core::v1::{Container, Pod, PodSpec, PodTemplateSpec};
use kb_runtime::Routes;
use kb_runtime::testing::Webhook;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::block_on;
use crate::support::handlers::{Edit, apply_edit, with_state};

fn pod([init, app, proxy]: [&str; 3]) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": {
        "initContainers": [{"name": "init", "image": init}],
        "containers": [{"name": "app", "image": app, "future": 1}, {"name": "proxy", "image": proxy}],
    }})
}

/// Mirrors every image, and makes edits that Kubernetes refuses in a running Pod.
fn mirror_and_inject(spec: &mut Option<PodSpec>) {
    let spec = spec.as_mut().unwrap();
    for container in (spec.init_containers.iter_mut().flatten()).chain(&mut spec.containers) {
        container.image = container.image.as_ref().map(|it| format!("mirror/{it}"));
    }
    let sidecar = Container {
        name: "sidecar".into(),
        image: Some("sidecar".into()),
        ..Container::default()
    };
    spec.containers.insert(0, sidecar);
    spec.priority = Some(1);
}

fn mutator<T>(edit: Edit<T>) -> Webhook<Edit<T>>
where
    T: DeserializeOwned + Serialize + Send + Sync + 'static,
{
    let routes = Routes::new().mutating("/", apply_edit::<T>);
    with_state(apply_edit::<T>, routes.with_image_updates(), edit)
}

fn workloads_mutator() -> Webhook<Edit<PodTemplateSpec>> {
    let handler = apply_edit::<PodTemplateSpec>;
    let routes = Routes::new().mutating_workloads("/", handler);
    let edit: Edit<PodTemplateSpec> = Box::new(|it| mirror_and_inject(&mut it.spec));
    with_state(handler, routes.with_image_updates(), edit)
}

#[test]
fn only_the_images_that_an_update_changes_are_edited() {
    let old = pod(["i", "a", "p"]);
    let pods = || mutator::<Pod>(Box::new(|it| mirror_and_inject(&mut it.spec)));
    for (sent, stored) in [
        (["i", "a", "p"], ["i", "a", "p"]),
        (["i", "a", "new"], ["i", "a", "mirror/new"]),
        (["new", "b", "p"], ["mirror/new", "mirror/b", "p"]),
    ] {
        let outcomes = [
            block_on(pods().update(&old, pod(sent))),
            block_on(workloads_mutator().update(&old, pod(sent))),
        ];
        for outcome in outcomes {
            assert_eq!(outcome.assert_allowed().json()["spec"], pod(stored)["spec"]);
        }
    }
    assert_eq!(block_on(pods().create(&old)).json()["spec"]["priority"], 1);
}

#[test]
fn other_workloads_get_the_whole_edit_and_jobs_none() {
    let workload = |version: &str, kind: &str, image| {
        let template = json!({"spec": pod(["i", image, "p"])["spec"]});
        json!({"apiVersion": version, "kind": kind, "metadata": {"name": "web"}, "spec": {"template": template}})
    };
    let update = |version, kind| {
        let [old, new] = ["a", "b"].map(|image| workload(version, kind, image));
        block_on(workloads_mutator().update(old, new))
    };
    let deployment = update("apps/v1", "Deployment");
    assert_eq!(deployment.json()["spec"]["template"]["spec"]["priority"], 1);
    update("batch/v1", "Job").assert_unchanged();
}

#[test]
fn containers_of_a_type_without_names_are_matched_by_position() {
    #[derive(Deserialize, Serialize)]
    struct Slim {
        spec: Spec,
    }
    #[derive(Deserialize, Serialize)]
    struct Spec {
        containers: Vec<Image>,
    }
    #[derive(Deserialize, Serialize)]
    struct Image {
        image: String,
    }
    let hook = mutator::<Slim>(Box::new(|pod| {
        (pod.spec.containers.iter_mut()).for_each(|it| it.image.insert_str(0, "mirror/"));
    }));
    let outcome = block_on(hook.update(pod(["i", "a", "p"]), pod(["j", "a", "q"])));
    assert_eq!(outcome.json()["spec"], pod(["j", "a", "mirror/q"])["spec"]);
}
