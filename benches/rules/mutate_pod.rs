pod.labels_mut().insert("example.com/injected".into(), "true".into());
let containers = &mut pod.spec.get_or_insert_default().containers;
if containers.iter().all(|container| container.name != "proxy") {
    containers.push(k8s_openapi::api::core::v1::Container {
        name: "proxy".into(),
        image: Some("registry.example.com/proxy:1.0".into()),
        ..Default::default()
    });
}
