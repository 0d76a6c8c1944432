object.labels_mut().insert("example.com/injected".into(), "true".into());
