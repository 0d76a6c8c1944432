for container in pod.spec.iter().flat_map(|spec| &spec.containers) {
    let image = container.image.as_deref().unwrap_or_default();
    if !image.contains(':') || image.ends_with(":latest") {
        return Err(deny(format!("{image} needs a fixed tag")));
    }
}
