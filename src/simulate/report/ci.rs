//! The formats that CI systems read: JUnit XML, SARIF 2.1.0 and GitHub's workflow commands.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::json;
use url::Url;

use crate::VERSION;
use crate::console::printable;
use crate::input::Place;

/// One thing that was checked, such as an object.
pub struct Case {
    /// What to call it.
    pub name: String,
    /// Where it starts.
    pub place: Place,
    /// It passes if none of these is an error.
    pub problems: Vec<Problem>,
}

/// One thing to mend.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Problem {
    /// Whether it fails the case.
    pub level: Level,
    /// What found it, such as a webhook.
    pub rule: String,
    /// What is wrong.
    pub message: String,
    /// Where to mend it.
    #[serde(flatten)]
    pub place: Place,
}

/// How much a [`Problem`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// The case fails.
    Error,
    /// The case passes.
    Warning,
}

/// Text for an attribute or an element. XML cannot hold most control characters in any form.
fn xml(text: &str) -> String {
    let lines: Vec<_> = text.split('\n').map(printable).collect();
    let escapes = [
        ('&', "&amp;"),
        ('<', "&lt;"),
        ('>', "&gt;"),
        ('"', "&quot;"),
        ('\n', "&#10;"),
    ];
    let plain = lines
        .join("\n")
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    (escapes.iter()).fold(plain, |text, (from, to)| text.replace(*from, to))
}

/// One test suite.
pub fn junit(cases: &[Case]) -> String {
    let (mut body, mut failures) = (String::new(), 0);
    for Case {
        name,
        place,
        problems,
    } in cases
    {
        let of = |level| problems.iter().filter(move |it| it.level == level);
        let lines = |level| {
            Vec::from_iter(of(level).map(|it| format!("{}: {}: {}", it.place, it.rule, it.message)))
                .join("\n")
        };
        body += &format!(
            "    <testcase name=\"{}\" classname=\"{}\" time=\"0\">",
            xml(name),
            xml(&place.file)
        );
        if let Some(first) = of(Level::Error).next() {
            failures += 1;
            let (message, rule, all) = (
                xml(&first.message),
                xml(&first.rule),
                xml(&lines(Level::Error)),
            );
            body += &format!("<failure message=\"{message}\" type=\"{rule}\">{all}</failure>");
        }
        if of(Level::Warning).next().is_some() {
            body += &format!("<system-out>{}</system-out>", xml(&lines(Level::Warning)));
        }
        body += "</testcase>\n";
    }
    let counts = format!(
        "name=\"kb-rs\" tests=\"{}\" failures=\"{failures}\" errors=\"0\"",
        cases.len()
    );
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n  <testsuite {counts}>\n{body}  </testsuite>\n</testsuites>\n"
    )
}

/// A path as a URI reference: relative if it is, and with its odd characters escaped.
fn uri(path: &str) -> String {
    let escaped = path.split(['/', std::path::MAIN_SEPARATOR]).map(|part| {
        String::from_iter(url::form_urlencoded::byte_serialize(part.as_bytes())).replace('+', "%20")
    });
    Url::from_file_path(path).map_or_else(|()| Vec::from_iter(escaped).join("/"), String::from)
}

/// One run.
pub fn sarif(cases: &[Case]) -> String {
    let problems = || {
        cases
            .iter()
            .flat_map(|case| case.problems.iter().map(move |it| (case, it)))
    };
    let rules: BTreeSet<_> = problems().map(|(_, it)| &it.rule).collect();
    let results = problems().map(|(case, it)| {
        // In a message, `[a](b)` would be a link.
        let text = format!("{}: {}", case.name, it.message).replace("](", "]\\(");
        let location = json!({"artifactLocation": {"uri": uri(&it.place.file)}, "region": {"startLine": it.place.line}});
        json!({"ruleId": it.rule, "level": it.level, "message": {"text": text}, "locations": [{"physicalLocation": location}]})
    });
    let rules: Vec<_> = rules.into_iter().map(|id| json!({"id": id})).collect();
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": {"name": "kb-rs", "version": VERSION, "rules": rules}}, "results": Vec::from_iter(results)}],
    });
    format!("{log:#}\n")
}

/// One command for each problem, which GitHub shows beside its line.
pub fn github(case: &Case) -> String {
    let data = |text: &str| {
        let lines: Vec<_> = text
            .replace('%', "%25")
            .split('\n')
            .map(printable)
            .collect();
        lines.join("%0A")
    };
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let command = |Problem {
                       level,
                       rule,
                       message,
                       place,
                   }: &Problem| {
        let level = if *level == Level::Error {
            "error"
        } else {
            "warning"
        };
        let (file, title, text) = (
            property(&place.file),
            property(rule),
            data(&format!("{}: {message}", case.name)),
        );
        format!(
            "::{level} file={file},line={},title={title}::{text}\n",
            place.line
        )
    };
    case.problems.iter().map(command).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn case() -> Case {
        let place = Place {
            file: "my apps/a,b#1.yaml".into(),
            line: 7,
        };
        let problem = |level| Problem {
            level,
            rule: "rule".into(),
            message: "<a> & \"100%\"\n::error::[x](y)\u{1b}".into(),
            place: place.clone(),
        };
        Case {
            name: "Pod a".into(),
            problems: vec![problem(Level::Error), problem(Level::Warning)],
            place,
        }
    }

    #[test]
    fn a_users_text_stays_text() {
        let commands = github(&case());
        assert_eq!(
            commands.lines().next().unwrap(),
            r#"::error file=my apps/a%2Cb#1.yaml,line=7,title=rule::Pod a: <a> & "100%25"%0A::error::[x](y)\u{1b}"#
        );
        assert_eq!(commands.lines().count(), 2);

        let failure = r#"<failure message="&lt;a&gt; &amp; &quot;100%&quot;&#10;::error::[x](y)\u{1b}" type="rule">"#;
        assert!(junit(&[case()]).contains(failure), "{}", junit(&[case()]));

        let log: serde_json::Value = sarif(&[case()]).parse().unwrap();
        let result = &log["runs"][0]["results"][1];
        assert_eq!(result["level"], "warning");
        assert_eq!(
            result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
            "my%20apps/a%2Cb%231.yaml"
        );
        assert!(
            result["message"]["text"]
                .as_str()
                .unwrap()
                .contains("[x]\\(y)")
        );
    }
}
