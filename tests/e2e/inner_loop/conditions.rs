//! Match conditions that call Kubernetes' CEL functions, with a real API server as the judge.

use kb_rs::cluster::ControlPlane;
use kb_rs::model::webhook::MatchCondition;
use kb_rs::simulate::conditions::{Condition, Truth, Variables};
use serde_json::{Value, json};

/// Expressions over `$`, each tried with every input of its family.
struct Family {
    expressions: &'static [&'static str],
    /// Inputs, between bars, for which kb-rs must give the API server's answer.
    decided: &'static str,
    /// Inputs for which it may also give none.
    hard: &'static str,
}

const FAMILIES: &[Family] = &[
    Family {
        expressions: &[
            "isQuantity($)",
            "quantity($) == quantity('1Ki')",
            "quantity($).isLessThan(quantity('1'))",
            "quantity($).isGreaterThan(quantity('1G'))",
            "quantity($).add(quantity('500m')).sub(1).compareTo(quantity('0')) == 0",
            "quantity('1Gi').sub(quantity($)).add(1).isLessThan(quantity('2'))",
            "sign(quantity($)) == 1",
            "object.data.missing == 'a' || isQuantity($)",
        ],
        decided: "|1|0|-1|+1|500m|0.5|.5|1.|1024|1Ki|1Gi|1G|1.5Gi|1e3|1E|1e-9|0.1n|9Ei| 1|1 |1K|1ki|1e|m|.|-|1.2.3|1_0",
        hard: "1e100|1e-100|1e4294967296|123456789012345678901234567890123456789012",
    },
    Family {
        expressions: &[
            "quantity($).isInteger()",
            "quantity($).asInteger() % 1000 == 0",
            "quantity($).asApproximateFloat() == 2147483648.0",
        ],
        decided: "0|7|007|2k|3M|99999G|1Ki|5Mi|2Gi|99999Gi|2147483648|999999999999999|x",
        hard: "1000m|1.0|1.5Gi|100000Gi|1Ti|9E|10E",
    },
    Family {
        expressions: &[
            "isSemver($)",
            "isSemver($, true)",
            "semver($) == semver('1.2.3')",
            "semver($).isLessThan(semver('1.2.3-rc.10'))",
            "semver($, true).compareTo(semver('1.2.0')) == 0",
            "semver($, true).isGreaterThan(semver('1.2.3-a'))",
            "[semver($, true)].all(v, v.major() == 1 && v.minor() == 2 && v.patch() == 3)",
        ],
        decided: "|v|latest|1|1.2|v1.2|01.02.03|0.0.0|1.2.3|v1.2.3|1.2.3+b.01|1.2.3-rc.9|1.2.3-rc.a|1.2.3-1|1.2.3-01|1.2.3-|1.2.3+|1.2.3-a..b|1.2.00-a|1.10.0",
        hard: "V1.2.3|1.2-a|1.2.3.4| 1.2.3|1.2.|1.2.-a|1.2.3-99999999999999999999|9223372036854775808.0.0",
    },
    Family {
        expressions: &[
            "isURL($)",
            "url($).getScheme() == 'https'",
            "url($).getHost() == 'Example.com:443'",
            "url($).getHostname() in ['', 'localhost']",
            "url($).getPort() == ''",
            "url($).getEscapedPath() in ['', '/a/../b']",
            "url($).getQuery() == {'k': ['1', 'a b'], 'e': ['']}",
            "url($) == url('http://localhost')",
        ],
        decided: "|example.com|a/b|/|/a/../b|https://Example.com:443|http://localhost|http://localhost/|http://localhost?|oci://a_b:99999/c|https://a?k=1&e&&k=a+b|/a?k=1",
        hard: "*|//a/b|HTTPS://a|https://a:|https://[::1]:1/|https://u:p@a|https://a/%zz|https://a/b c|https://a#f|mailto:a|https://é|https://a?k=1;e",
    },
    Family {
        expressions: &[
            "isIP($)",
            "ip.isCanonical($)",
            "ip($).family() == 4",
            "string(ip($)) == $",
            "ip($).isLoopback() || ip($).isUnspecified()",
            "ip($).isGlobalUnicast()",
            "ip($).isLinkLocalUnicast() || ip($).isLinkLocalMulticast()",
            "cidr('10.0.0.0/8').containsIP(ip($))",
        ],
        decided: "|10.1.2.3|010.1.2.3|1.2.3|0.0.0.0|127.0.0.2|255.255.255.255|169.254.0.1|224.0.0.1|::|::1|2001:DB8::1|2001:db8:0:0:1:0:0:1|fe80::1|ff02::1|fe80::1%a|::ffff:1.2.3.4|::1.2.3.4",
        hard: "1.2.3.4/8",
    },
    Family {
        expressions: &[
            "isCIDR($)",
            "cidr($).masked() == cidr($)",
            "cidr($).prefixLength() == 8 && cidr($).ip() == ip('10.0.0.1')",
            "cidr('10.0.0.0/8').containsCIDR(cidr($))",
            "cidr($).containsIP('10.0.0.9') && cidr($).containsCIDR('10.0.0.0/24')",
        ],
        decided: "|10.0.0.0|10.0.0.0/8|10.0.0.1/8|10.1.0.0/16|0.0.0.0/0|10.0.0.0/33|10.0.0.0/08|10.0.0.0/+8|::/0|2001:db8::/32|::ffff:1.2.3.4/120",
        hard: "fe80::1%a/64",
    },
    Family {
        expressions: &[
            r"$.matches('^\\w+$')",
            r"matches($, '\\s')",
            r"$.find('\\d+') == '12'",
            "$.findAll('[0-9]*').size() == 3",
            "$.findAll('[a-z]', 1) == ['a'] && $.findAll('[a-z]', -1).size() == 2",
            "$.findAll('.', 0) == []",
            "$.matches('(?i)^[[:alpha:]]')",
        ],
        decided: "|a12b3|12|a b|A\n",
        hard: "é|١٢|a\u{a0}b|\u{b}",
    },
    Family {
        expressions: &["'a&<'.matches($)"],
        decided: "^a|b|[&]",
        hard: r"[a&&b]|[x[a]]|a\<|&\<|(|\Qa\E|[a-z--a]",
    },
    Family {
        expressions: &[
            "$.split(',').isSorted()",
            "$.split(',').min() == '10' && $.split(',').max() == '9'",
            "$.split(',').filter(n, n != '').map(n, int(n)).sum() == 19",
            "$.split(',').filter(n, n != '').map(n, int(n)).max() == 10",
            "$.split(',').all(i, n, i == 0 || n != '9')",
            "$.split(',').existsOne(i, n, n == '1')",
            "$.split(',').transformList(i, n, n != '', i) == [0, 1]",
            "object.data.transformMap(k, v, size(v)) == {'input': 4}",
            "object.data.exists(k, v, v == '9,10' && [has(oldObject.data)] == [false])",
            "object.data.?input.optMap(n, size(n)).orValue(0) == 4",
            "'%s:%d'.format([$, 1]) == '9,10:1'",
        ],
        decided: "|9,10|10,9|1,1|9223372036854775807,1",
        hard: "x",
    },
];

#[test]
fn kubernetes_functions_give_the_api_servers_answer_or_none() {
    needs_cluster!();
    let plane = ControlPlane::start(&[]).unwrap();
    let api = plane.api();
    let has_semver = api.minor_version().unwrap() >= 34;
    let cases: Vec<_> = (FAMILIES.iter())
        .flat_map(|family| family.expressions.iter().map(move |text| (family, text)))
        .filter(|(_, text)| has_semver || !text.contains("emver("))
        .map(|(family, text)| {
            (
                family,
                text.replace("$'", "\0")
                    .replace('$', "object.data.input")
                    .replace('\0', "$'"),
            )
        })
        .collect();
    let webhooks = cases.iter().enumerate().map(|(number, (_, expression))| json!({
        "name": format!("case-{number}.example.com"),
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": {"name": "none", "namespace": "default"}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]}],
        "objectSelector": {"matchLabels": {"case": number.to_string()}},
        "matchConditions": [{"name": "case", "expression": expression}],
    }));
    api.put(&json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "cases"},
        "webhooks": Vec::from_iter(webhooks),
    }))
    .unwrap();
    api.wait_for_admission().unwrap();

    let mut faults = Vec::new();
    for (number, (family, expression)) in cases.into_iter().enumerate() {
        let condition = Condition::new(&MatchCondition {
            name: "case".into(),
            expression,
        })
        .unwrap();
        let decided = family.decided.split('|').map(|input| (input, false));
        for (input, is_hard) in decided.chain(family.hard.split('|').map(|input| (input, true))) {
            let object = json!({
                "metadata": {"name": "a", "labels": {"case": number.to_string()}},
                "data": {"input": input},
            });
            let ours = match condition.evaluate(&Variables::new(&json!({}), &object, &Value::Null))
            {
                Truth::Is(truth) => truth.to_string(),
                Truth::Error(_) => "error".into(),
                Truth::Unknown(_) if is_hard => continue,
                Truth::Unknown(reason) => reason,
            };
            let reply = api
                .post("/api/v1/namespaces/default/configmaps?dryRun=All", &object)
                .unwrap();
            let theirs = match reply.body["message"].as_str() {
                None => "false",
                Some(message) if message.contains("resulted in error") => "error",
                Some(message) if message.contains("failed calling webhook") => "true",
                Some(message) => panic!("{message}"),
            };
            if ours != theirs {
                faults.push(format!(
                    "{} on {input:?}: {ours}, not {theirs}",
                    condition.expression
                ));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
