//! A request to measure, and the check that every server gives it the same answer.

use std::fs;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::client;
use crate::server::Server;
use crate::workshop::Workshop;

pub struct Case {
    pub name: String,
    pub request: Vec<u8>,
    path: &'static str,
    review: Value,
}

impl Case {
    pub fn new(name: String, path: &'static str, body: &[u8]) -> Result<Self> {
        Ok(Self {
            name,
            request: client::request(path, body),
            path,
            review: serde_json::from_slice(body)?,
        })
    }

    /// Validating and mutating each creation or update of a Pod among the reviews, smallest first.
    pub fn for_pods(workshop: &Workshop) -> Result<Vec<Self>> {
        let folder = workshop.reviews();
        let mut cases = Vec::new();
        for entry in
            fs::read_dir(&folder).with_context(|| format!("cannot read {}", folder.display()))?
        {
            let path = entry?.path();
            if path
                .extension()
                .is_some_and(|extension| extension == "json")
            {
                let (name, body) = (
                    path.file_stem().unwrap_or_default().display(),
                    fs::read(&path)?,
                );
                cases.push(Self::new(
                    format!("{name}, validate"),
                    "/validate--v1-pod",
                    &body,
                )?);
                cases.push(Self::new(
                    format!("{name}, mutate"),
                    "/mutate--v1-pod",
                    &body,
                )?);
            }
        }
        cases.retain(|case| case.review["request"]["object"]["kind"] == "Pod");
        cases.sort_by_key(|case| case.review.to_string().len());
        ensure!(
            !cases.is_empty(),
            "{} has no review of a Pod",
            folder.display()
        );
        Ok(cases)
    }

    /// The same request with an image that the validator must deny.
    pub fn with_latest_image(&self) -> Result<Self> {
        let mut review = self.review.clone();
        review["request"]["object"]["spec"]["containers"][0]["image"] = "nginx:latest".into();
        Self::new(
            format!("{}, with a bad image", self.name),
            self.path,
            review.to_string().as_bytes(),
        )
    }

    pub fn check_agreement(&self, servers: &[Server]) -> Result<()> {
        let results = servers
            .iter()
            .map(|server| self.result(server))
            .collect::<Result<Vec<_>>>()?;
        for (server, result) in servers.iter().zip(&results) {
            let [first, other] = [&servers[0], server].map(|server| server.contender.name());
            ensure!(
                *result == results[0],
                "{first} and {other} disagree on {}:\n{}\n{result}",
                self.name,
                results[0]
            );
        }
        Ok(())
    }

    /// The verdict and the objects that the API server would be left with.
    fn result(&self, server: &Server) -> Result<Value> {
        let reply: Value = serde_json::from_slice(server.connect()?.call(&self.request)?)?;
        let (request, response) = (&self.review["request"], &reply["response"]);
        ensure!(
            response["uid"] == request["uid"],
            "{} lost the uid: {reply}",
            server.contender.name()
        );
        ensure!(
            response["result"]["status"] != "Failure",
            "{} cannot convert: {reply}",
            server.contender.name()
        );
        let patch = match &response["patch"] {
            Value::Null => b"[]".to_vec(),
            Value::String(text) => BASE64_STANDARD.decode(text)?,
            // kube writes its patch as a list of byte values.
            bytes => serde_json::from_value(bytes.clone())?,
        };
        let mut object = request["object"].clone();
        json_patch::patch(
            &mut object,
            &serde_json::from_slice::<json_patch::Patch>(&patch)?,
        )?;
        drop_empty_resources(&mut object);
        Ok(json!([
            response["allowed"],
            response["status"]["message"].as_str().unwrap_or_default(),
            object,
            response["convertedObjects"]
        ]))
    }
}

/// Go gives every container `resources: {}`, which means the same as none.
fn drop_empty_resources(pod: &mut Value) {
    let containers = pod
        .pointer_mut("/spec/containers")
        .and_then(Value::as_array_mut);
    for container in containers
        .into_iter()
        .flatten()
        .filter_map(Value::as_object_mut)
    {
        container.retain(|key, value| key != "resources" || *value != json!({}));
    }
}
