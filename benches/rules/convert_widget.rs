conversion.rename("spec.size", "spec.replicas");
