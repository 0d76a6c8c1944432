//! Two JSON values, one a line: the patch from the first to the second gives exactly the second,
//! whether the handler's type names every field or only some.

#![no_main]

use std::fmt::Debug;

use kb_runtime::prelude::*;
use kb_runtime::testing::Webhook;
use kb_runtime::{Routes, Startup};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Deserialize, Serialize)]
struct Object<Spec> {
    spec: Spec,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
struct Partial {
    name: Option<String>,
    a: Option<i64>,
    list: Vec<Partial>,
}

async fn replace<T: Clone>(object: &mut Object<T>, _: &Request<Object<T>>, new: &T) -> Verdict {
    object.spec = new.clone();
    Ok(allow())
}

fn check<T>(before: &str, after: &str)
where
    T: Clone + Debug + PartialEq + DeserializeOwned + Serialize + Send + Sync + 'static,
{
    let [Ok(_), Ok(wanted)] = [before, after].map(serde_json::from_str::<T>) else {
        return;
    };
    let review = format!(
        r#"{{"apiVersion": "admission.k8s.io/v1", "request": {{"uid": "a", "operation": "CREATE",
        "kind": {{"group": "", "version": "v1", "kind": "A"}},
        "resource": {{"group": "", "version": "v1", "resource": "as"}},
        "object": {{"spec": {before}}}}}}}"#
    );
    let (routes, state) = (Routes::new().mutating("/", replace::<T>), wanted.clone());
    let webhook = Webhook::new(replace::<T>, routes, async |_: Startup| Ok(state));
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().build().unwrap();
    let outcome = runtime.block_on(webhook.review(review));
    if outcome.is_failure() {
        outcome.assert_failed("cannot tell which items");
    } else {
        assert_eq!(outcome.object::<Object<T>>().spec, wanted, "{outcome}");
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    // As the API server does, write each value once and in a plain form.
    let lines = text.lines().map(serde_json::from_str::<Value>);
    if let Ok([before, after]) = lines.collect::<Result<Vec<_>, _>>().as_deref() {
        let [before, after] = [before, after].map(Value::to_string);
        check::<Value>(&before, &after);
        if before.starts_with('{') && after.starts_with('{') {
            check::<Partial>(&before, &after);
        }
    }
});
