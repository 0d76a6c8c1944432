//! The benchmark's rules, written by hand on kube and axum. Usage: `kube-rs-peer PORT CERT_DIR`.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;

use anyhow::bail;
use axum::routing::post;
use axum::{Json, Router};
use axum_server::accept::NoDelayAcceptor;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use k8s_openapi::api::core::v1::{Container, Pod};
use kube::ResourceExt;
use kube::core::DynamicObject;
use kube::core::admission::{AdmissionRequest, AdmissionResponse, AdmissionReview};

type Reply = Json<AdmissionReview<DynamicObject>>;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [port, certificates] = &arguments[..] else {
        bail!("usage: kube-rs-peer PORT CERT_DIR");
    };
    let certificates = Path::new(certificates);
    let tls =
        RustlsConfig::from_pem_file(certificates.join("tls.crt"), certificates.join("tls.key"))
            .await?;
    let routes = Router::new()
        .route(
            "/validate--v1-pod",
            post(async |review| answer(review, validate)),
        )
        .route(
            "/mutate--v1-pod",
            post(async |review| answer(review, mutate)),
        );
    axum_server::bind(SocketAddr::from((Ipv4Addr::LOCALHOST, port.parse()?)))
        .acceptor(RustlsAcceptor::new(tls).acceptor(NoDelayAcceptor))
        .serve(routes.into_make_service())
        .await?;
    Ok(())
}

fn answer(
    Json(review): Json<AdmissionReview<Pod>>,
    rule: fn(Pod, AdmissionResponse) -> anyhow::Result<AdmissionResponse>,
) -> Reply {
    let respond = || {
        let request: AdmissionRequest<Pod> = review.try_into()?;
        let response = AdmissionResponse::from(&request);
        match request.object {
            Some(pod) => rule(pod, response),
            None => Ok(response),
        }
    };
    Json(
        respond()
            .unwrap_or_else(AdmissionResponse::invalid)
            .into_review(),
    )
}

fn validate(pod: Pod, response: AdmissionResponse) -> anyhow::Result<AdmissionResponse> {
    for container in pod.spec.iter().flat_map(|spec| &spec.containers) {
        let image = container.image.as_deref().unwrap_or_default();
        if !image.contains(':') || image.ends_with(":latest") {
            return Ok(response.deny(format!("{image} needs a fixed tag")));
        }
    }
    Ok(response)
}

fn mutate(mut pod: Pod, response: AdmissionResponse) -> anyhow::Result<AdmissionResponse> {
    let before = serde_json::to_value(&pod)?;
    pod.labels_mut()
        .insert("example.com/injected".into(), "true".into());
    let containers = &mut pod.spec.get_or_insert_default().containers;
    if containers.iter().all(|container| container.name != "proxy") {
        containers.push(Container {
            name: "proxy".into(),
            image: Some("registry.example.com/proxy:1.0".into()),
            ..Container::default()
        });
    }
    Ok(response.with_patch(json_patch::diff(&before, &serde_json::to_value(&pod)?))?)
}
