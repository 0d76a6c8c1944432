//! Whatever `generate` accepts, the real API server accepts.

use kb_rs::render::manifests;

use super::arbitrary::Markers;
use super::{MARKER, blueprint, handler, read, settings};
use crate::support::Cluster;

/// Arguments near the edge of what is valid, on either side of it.
const DOUBTFUL: &[&str] = &[
    "name=a.b",
    "name=A.b.c",
    "name=a..c",
    "name=a.b.c.",
    "name=1.2.3",
    "path=/",
    "path=//",
    "path=/a//b",
    "path=/a-",
    "path=/a.b/c/",
    "path=\"/a b\"",
    "path=/%41",
    "path=\"\",url=\"https://a\"",
    "path=\"\",url=\"https://a/b?c\"",
    "path=\"\",url=\"https://u@a/\"",
    "path=\"\",url=\"https://a/#f\"",
    "path=\"\",url=\"https:///a\"",
    "path=\"\",url=\"https://[::1]:1/a\"",
    "timeoutSeconds=-1",
    "timeoutSeconds=31",
    "servicePort=0",
    "servicePort=65535",
    "servicePort=65536",
    "verbs=*;create",
    "verbs=create;create",
    "verbs={}",
    "groups=*;apps",
    "versions=*;v1",
    "versions=\"\"",
    "resources=*;pods",
    "resources=pods;*",
    "resources=\"*/*\";pods",
    "resources=\"*/*\"",
    "resources=*;pods/status",
    "resources=\"pods/*\";pods",
    "resources=\"pods/*\";pods/status",
    "resources=\"*/scale\";\"*/status\"",
    "resources=\"*/status\";pods/status",
    "resources=\"pods/*\";\"*/status\"",
    "resources=\"*\";\"pods/*\"",
    "resources=pods/",
    "resources=\"\"",
    "admissionReviewVersions=v1;v1",
    "admissionReviewVersions=v1;V2",
    "admissionReviewVersions=v2;v1beta1",
    "sideEffects=Unknown",
    "sideEffects=\"\"",
    r#"patch=`{"sideEffects":null}`"#,
    r#"patch=`{"clientConfig":null}`"#,
    r#"patch=`{"name":""}`"#,
    r#"patch=`{"timeoutSeconds":0}`"#,
    r#"patch=`{"failurePolicy":"fail"}`"#,
    r#"patch=`{"reinvocationPolicy":"Never"}`"#,
    r#"patch=`{"clientConfig":{"caBundle":"!"}}`"#,
    r#"patch=`{"clientConfig":{"caBundle":"AAAA"}}`"#,
    r#"patch=`{"rules":[{}]}`"#,
    r#"patch=`{"objectSelector":{"matchLabels":{"a/b/c":""}}}`"#,
    r#"patch=`{"objectSelector":{"matchExpressions":[{"key":"a","operator":"In"}]}}`"#,
    r#"patch=`{"objectSelector":{"matchExpressions":[{"key":"a","operator":"Exists","values":["b"]}]}}`"#,
    r#"patch=`{"matchConditions":[{"name":"a","expression":"true"},{"name":"a","expression":"true"}]}`"#,
    r#"patch=`{"matchConditions":[{"name":"-","expression":"true"}]}`"#,
    r#"patch=`{"matchConditions":[{"name":"a","expression":" "}]}`"#,
];

const SELECTORS: &[&str] = &[
    "a",
    "a=",
    "a=b_",
    "A.b/c=D",
    "a.b/c_d in (e,)",
    "/a",
    "a!=b,!c",
    "a=b c",
];

#[test]
fn whatever_generate_accepts_the_api_server_accepts() {
    needs_cluster!();
    let cluster = Cluster::start();
    let mut markers = Markers(fastrand::Rng::with_seed(3));
    let mut sources = Vec::new();
    for index in 0..600 {
        let mut lines = vec![format!(
            "{},{}",
            markers.webhook(index),
            DOUBTFUL[index % DOUBTFUL.len()]
        )];
        if index % 4 == 0 {
            lines = vec![
                markers.webhook(index),
                format!("+kb-rs:namespaceSelector={}", markers.pick(SELECTORS)),
            ];
        }
        sources.push(handler(&Vec::from_iter(lines.iter().map(String::as_str))));
    }

    let (mut accepted, mut refusals) = (0, Vec::new());
    for source in &sources {
        let Ok((blueprint, _)) = read(source) else {
            continue;
        };
        accepted += 1;
        let placement = settings().placement();
        let configurations = manifests::configurations(
            &blueprint,
            &blueprint.installed_names(&settings(), &placement),
            &placement,
        );
        let configuration = configurations
            .iter()
            .find(|configuration| configuration["webhooks"][0].is_object())
            .unwrap();
        let path = format!(
            "/apis/admissionregistration.k8s.io/v1/{}s?dryRun=All&fieldValidation=Strict",
            configuration["kind"].as_str().unwrap().to_lowercase()
        );
        refusals.extend(
            cluster
                .api()
                .post(&path, configuration)
                .unwrap()
                .into_body()
                .err()
                .map(|error| error.to_string()),
        );
    }
    assert!(
        refusals.is_empty(),
        "{} were refused:\n{}",
        refusals.len(),
        refusals.join("\n")
    );
    assert!(
        accepted > 100 && sources.len() - accepted > 100,
        "{accepted} of {} is too one-sided to show anything",
        sources.len()
    );
    conditions_compile_for_both_or_for_neither(&cluster, &mut markers);
}

/// Conditions as people write them, across Kubernetes' libraries.
const REAL_CONDITIONS: &[&str] = &[
    "!('system:nodes' in request.userInfo.groups) && !request.userInfo.username.startsWith('system:')",
    "object.metadata.?labels[?'a'].orValue('') == 'b' && object.?spec.?containers.hasValue()",
    "object.spec.containers.map(c, c.image).filter(i, i.split(':').size() < 2).size() > 0",
    r"object.spec.containers.all(i, c, i == 0 || c.name.matches(r'^\w+$')) || oldObject == null",
    "object.metadata.labels.exists(key, value, key.lowerAscii() == value)",
    "object.spec.containers.exists_one(c, quantity(c.resources.limits.cpu).isLessThan(quantity('1')))",
    "!authorizer.requestResource.check('skip').allowed() && authorizer.path('/x').check('get').reason() == ''",
    "sets.contains(request.userInfo.groups, ['a']) || request.userInfo.extra['a'][0] == 'b'",
    "url(object.spec.url).getHost() == 'a' && cidr('10.0.0.0/8').containsIP(ip(object.spec.ip))",
    "timestamp(object.metadata.creationTimestamp) + duration('1h') > timestamp('2027-01-01T00:00:00Z')",
    "!format.dns1123Label().validate(request.name).hasValue() && type(object.x) == string",
    "semver('1.2.3').major() == 1 && request.?subResource.optMap(s, s == 'a').orValue(true)",
    "request.operation == 'DELETE' ? has(oldObject.spec) : [1, 2].sum() < 2.5",
];

/// List functions that a new webhook can use from Kubernetes 1.35 on.
const TOO_NEW: &[&str] = &[
    "[2, 1].sort() == [1]",
    "[2, 1].sortBy(n, n) == [1]",
    "[2, 1].distinct() == [1]",
    "[2, 1].reverse() == [1]",
    "[2, 1].slice(0, 1) == [1]",
    "[[2], [1]].flatten() == [1]",
    "lists.range(2) == [1]",
];

fn conditions_compile_for_both_or_for_neither(cluster: &Cluster, markers: &mut Markers) {
    let webhook = blueprint(&handler(&[MARKER]))
        .registrations
        .remove(0)
        .webhook;
    let random: Vec<_> = (0..1200).map(|_| markers.expression(2)).collect();
    let minor = cluster.api().minor_version().unwrap();
    let mut disagreements = Vec::new();
    for expression in REAL_CONDITIONS
        .iter()
        .chain(TOO_NEW)
        .copied()
        .chain(random.iter().map(String::as_str))
    {
        let ours = read(&handler(&[
            MARKER,
            &format!("+kb-rs:matchCondition:name=c,expression=`{expression}`"),
        ]));
        let mut configuration =
            serde_json::json!({"metadata": {"name": "cel"}, "webhooks": [webhook]});
        configuration["webhooks"][0]["matchConditions"] =
            serde_json::json!([{"name": "c", "expression": expression}]);
        let theirs = cluster
            .api()
            .post(
                "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations?dryRun=All",
                &configuration,
            )
            .unwrap()
            .into_body();
        if TOO_NEW.contains(&expression) {
            let report = ours.as_ref().err().unwrap().to_string();
            assert!(report.contains("1.33 and 1.34 refuse"), "{report}");
            assert_eq!(theirs.is_ok(), minor >= 35, "{expression}");
            continue;
        }
        if let Ok((_, warnings)) = &ours
            && warnings.to_string().contains("Kubernetes 1.33 refuses")
        {
            assert_eq!(theirs.is_ok(), minor >= 34, "{expression}");
            continue;
        }
        assert!(
            ours.is_err() || !expression.contains("emver("),
            "no warning for {expression}"
        );
        match (ours, theirs) {
            (Ok(_), Err(error)) => disagreements.push(error.to_string()),
            // The API server compiles an index into null, which then fails every time that it runs.
            (Err(report), Ok(_)) if !report.to_string().contains("`[]` does not take null") => {
                disagreements.push(report.to_string())
            }
            (ours, _) => assert!(
                ours.is_ok() || !REAL_CONDITIONS.contains(&expression),
                "{expression}"
            ),
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}
