widget.spec.image.get_or_insert_with(|| "registry.example.com/widget:1.0".into());
