//! The dashboard's queries, run by promtool on what the servers really export.

use kb_rs::input::text;
use regex::Regex;
use serde_json::{Value, json};

use crate::support::{Cluster, Project, http_get, items};

/// Each sample of a metrics `page` as a series that grows from zero, with more `labels`.
fn series(page: &str, prefix: &str, labels: &str) -> Vec<Value> {
    let samples = page.lines().filter(|line| line.starts_with(prefix));
    let grow = |line: &str| {
        let (series, value) = line.rsplit_once(' ').unwrap();
        let (name, own) = series.split_once('{').unwrap_or((series, "}"));
        let value: f64 = value.parse().unwrap();
        json!({"series": format!("{name}{{{labels},{own}"), "values": format!("0+{value}x5")})
    };
    samples.map(grow).collect()
}

/// Asserts that each panel of the dashboard in `config_map` has data, given calls of every outcome.
pub fn assert_has_data(cluster: &Cluster, project: &Project, config_map: &Value, job: &str) {
    needs!("promtool");
    assert_eq!(config_map["metadata"]["labels"]["grafana_dashboard"], "1");
    let dashboard: Value =
        serde_json::from_str(text(&config_map["data"][format!("{job}.json")])).unwrap();
    let page = cluster.api().get("/metrics").unwrap();
    let mut all = series(
        text(&page),
        "apiserver_admission_webhook_",
        r#"job="apiserver""#,
    );
    for port in cluster.node().replicas.iter().map(|it| it.metrics_port) {
        let page = http_get(port, "/metrics").unwrap();
        all.extend(series(
            &page,
            "kb_",
            &format!(r#"job="{job}",pod="{port}""#),
        ));
    }

    let assert_exported = |metric: &str, label: &str| {
        let pattern = Regex::new(&format!(r"^{metric}\{{.*,{label}=")).unwrap();
        let is_exported = all.iter().any(|it| pattern.is_match(text(&it["series"])));
        assert!(is_exported, "{metric} has no label {label}");
    };
    let variable = text(&dashboard["templating"]["list"][1]["query"]);
    let (metric, label) = variable["label_values(".len()..].split_once(", ").unwrap();
    assert_exported(metric, label.trim_end_matches(')'));
    let grouping = Regex::new(r"by \(([^)]*)\) \(rate\((\w+)").unwrap();
    let mut tests = Vec::new();
    for target in items(&dashboard["panels"])
        .iter()
        .flat_map(|it| items(&it["targets"]))
    {
        let query = text(&target["expr"])
            .replace("$__rate_interval", "5m")
            .replace("$webhook", ".*");
        for found in grouping.captures_iter(&query) {
            found[1]
                .split(", ")
                .for_each(|label| assert_exported(&found[2], label));
        }
        tests.push(json!({
            "expr": format!("count(({query}) >= 0) > bool 0"),
            "eval_time": "5m",
            "exp_samples": [{"labels": "{}", "value": 1}],
        }));
    }
    assert_eq!(tests.len(), 8);
    let test = json!({"interval": "1m", "input_series": all, "promql_expr_test": tests});
    project.write("dashboard-test.json", json!({"tests": [test]}).to_string());
    project.ok("promtool test rules dashboard-test.json");
}
