//! Seeded random markers.

use fastrand::Rng;

pub struct Markers(pub Rng);

impl Markers {
    pub fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.0.usize(..choices.len())]
    }

    /// One or more of `choices`, in any order.
    fn some<'a>(&mut self, choices: &[&'a str]) -> Vec<&'a str> {
        let mut chosen = choices.to_vec();
        self.0.shuffle(&mut chosen);
        chosen.truncate(self.0.usize(1..=choices.len().min(3)));
        chosen
    }

    /// `text` in any of the forms that can hold it.
    fn text(&mut self, text: &str) -> String {
        let can_be_bare = !text.is_empty()
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-./*".contains(c))
            && !text.contains("/*")
            && !text.contains("//");
        match self.0.u8(..5) {
            0 => format!("`{text}`"),
            1 => format!("{text:?}")
                .replace('e', "\\x65")
                .replace('s', "\\u0073")
                .replace('o', "\\157"),
            2 if can_be_bare => format!(" {text}"),
            3 | 4 if can_be_bare => text.to_owned(),
            _ => format!("{text:?}"),
        }
    }

    fn list(&mut self, items: &[&str]) -> String {
        let items: Vec<_> = items.iter().map(|item| self.text(item)).collect();
        if self.0.bool() {
            items.join(";")
        } else {
            format!("{{{}}}", items.join(","))
        }
    }

    fn any_text(&mut self, choices: &[&str]) -> String {
        let text = self.pick(choices);
        self.text(text)
    }

    fn any_list(&mut self, choices: &[&str]) -> String {
        let items = self.some(choices);
        self.list(&items)
    }

    fn join(&mut self, marker: &str, mut arguments: Vec<(&str, String)>) -> String {
        self.0.shuffle(&mut arguments);
        let pairs: Vec<_> = arguments
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        format!(
            "+kubebuilder:{marker}:{}",
            pairs.join(self.pick(&[",", ",", ", "]))
        )
    }

    /// A valid webhook marker, using any argument in any spelling.
    pub fn webhook(&mut self, index: usize) -> String {
        let mutating = self.0.bool();
        let (groups, resources): (&[&str], &[&str]) = match self.0.u8(..4) {
            0 => (
                &["", "core"][self.0.usize(..2)..][..1],
                &["pods", "secrets", "services"],
            ),
            1 => (&["apps"], &["deployments", "daemonsets"]),
            2 => (&["*"], &["pods/*", "*/scale", "widgets"]),
            _ => (
                &["a.example.org", "b.example.org"],
                &["widgets", "widgets/status"],
            ),
        };
        let name = format!(
            "{}{index}.hooks.example.com",
            self.pick(&["a", "a-", "b.", "z9"])
        );
        let mut arguments = vec![
            ("mutating", mutating.to_string()),
            ("name", self.text(&name)),
            ("groups", self.any_list(groups)),
            ("resources", self.any_list(resources)),
            (
                "versions",
                if self.0.bool() {
                    self.list(&["v1"])
                } else {
                    self.list(&["*"])
                },
            ),
            (
                "verbs",
                if self.0.u8(..5) == 0 {
                    self.list(&["*"])
                } else {
                    self.any_list(&["create", "UPDATE", "Delete"])
                },
            ),
            ("failurePolicy", self.any_text(&["fail", "Ignore", "FAIL"])),
            ("sideEffects", self.any_text(&["None", "noneondryrun"])),
            ("admissionReviewVersions", self.any_list(&["v1", "v1beta1"])),
        ];
        let mut optional = vec![
            ("matchPolicy", self.any_text(&["exact", "Equivalent", ""])),
            ("timeoutSeconds", self.pick(&["0", "1", "30"]).to_owned()),
            ("reinvocationPolicy", self.any_text(&["never", "IfNeeded"])),
            ("webhookVersions", self.list(&["v1"])),
            ("serviceName", self.any_text(&["other", ""])),
            ("serviceNamespace", self.any_text(&["on", "1e3"])),
            ("servicePort", "8443".to_owned()),
        ];
        let mut patches = vec![
            r#"{"objectSelector":{"matchLabels":{"on":"no","a.io/b":"0755"}},"timeoutSeconds":7}"#,
            r#"{"namespaceSelector":{"matchExpressions":[{"key":"y","operator":"In","values":["1.10","true"]}]}}"#,
            r#"{"matchConditions":[{"name":"z","expression":"request.name != \"a,b;}: #\""},{"name":"a","expression":"true"}]}"#,
            r#"{"rules":[{"apiGroups":["batch"],"apiVersions":["v1"],"operations":["CREATE"],"resources":["jobs"],"scope":"Namespaced"}]}"#,
            r#"{"failurePolicy":null,"objectSelector":{}}"#,
            r#"{"admissionReviewVersions":["v1","v2"]}"#,
        ];
        let replacement = format!(
            r#"{{"clientConfig":{{"$patch":"replace","url":"https://example.com/replaced-{index}"}}}}"#
        );
        if self.0.u8(..4) == 0 {
            arguments.push((
                "url",
                self.text(&format!("https://example.com:8443/hook/{index}")),
            ));
        } else {
            let path = format!("/hook-{index}{}", self.pick(&["", "/", "/a.b"]));
            arguments.push(("path", self.text(&path)));
            patches.extend([r#"{"clientConfig":{"service":{"port":444}}}"#, &replacement]);
        }
        optional.push(("patch", self.any_text(&patches)));
        arguments.extend(optional.into_iter().filter(|_| self.0.bool()));
        self.join("webhook", arguments)
    }

    /// A valid RBAC marker. The choices are few, so that many rules merge.
    pub fn rbac(&mut self) -> String {
        let mut arguments = vec![(
            "verbs",
            self.any_list(&["get", "list", "watch", "*", "custom"]),
        )];
        if self.0.u8(..6) == 0 {
            arguments.push(("urls", self.any_list(&["/metrics", "/healthz", "/api/*"])));
        } else {
            arguments.extend([
                (
                    "groups",
                    self.any_list(&["", "core", "apps", "a.example.org"]),
                ),
                (
                    "resources",
                    self.any_list(&["pods", "pods/status", "widgets", "*"]),
                ),
            ]);
            let optional = [
                ("resourceNames", self.any_list(&["one", "on"])),
                ("namespace", self.any_text(&["system", "shop"])),
                ("roleName", self.any_text(&["reader", "auditor"])),
            ];
            arguments.extend(optional.into_iter().filter(|_| self.0.u8(..3) == 0));
        }
        self.join("rbac", arguments)
    }

    /// A CEL expression that often, but not always, compiles.
    pub fn expression(&mut self, depth: u8) -> String {
        const ATOMS: &[&str] = &[
            "true",
            "1",
            "1.5",
            "'a'",
            "null",
            "[]",
            "['a', 'b']",
            "[1, 'a']",
            "{'a': 1}",
            "object",
            "oldObject.spec",
            "object.metadata.name",
            "object.?spec.?x.orValue(false)",
            "request.name",
            "request.uid",
            "request.dryRun",
            "request.kind",
            "request.userInfo.groups",
            "request.userInfo.extra",
            "request.options",
            "params",
            "has(object.spec)",
            "has(request.name)",
            "authorizer.group('').resource('pods').check('get').allowed()",
        ];
        const FORMS: &[&str] = &[
            "A == B",
            "A != B",
            "A < B",
            "A && B",
            "A || B",
            "!A",
            "A in B",
            "A + B",
            "(A ? B : A)",
            "size(A) > 0",
            "A.size() == 1",
            "A.startsWith(B)",
            "A.matches('^a')",
            "A.matches('(')",
            "A.exists(x, x == B)",
            "A.all(x, B)",
            "A[B]",
            "A.x",
            "A.lowerAscii() == B",
            "string(A) == B",
        ];
        if depth == 0 {
            return self.pick(ATOMS).to_owned();
        }
        let (left, right) = (self.0.u8(..depth), self.0.u8(..depth));
        let form = self
            .pick(FORMS)
            .replacen('A', "§", 1)
            .replace(": A", ": §")
            .replace('B', "¶");
        form.replace('§', &format!("({})", self.expression(left)))
            .replace('¶', &format!("({})", self.expression(right)))
    }
}
