let pod = deployment.spec.as_ref().and_then(|spec| spec.template.spec.as_ref());
for container in pod.iter().flat_map(|pod| &pod.containers) {
    let image = container.image.as_deref().unwrap_or_default();
    if !image.contains(':') || image.ends_with(":latest") {
        return Err(deny(format!("{image} needs a fixed tag")));
    }
}
