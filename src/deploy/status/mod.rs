//! `kb-rs status`: the first questions of an outage, however the project was installed. It only reads.

mod certificate;
mod policy;

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use x509_parser::time::ASN1Time;

use super::installed::converted_by;
use super::kubectl::Kubectl;
use super::lockout::{self, NodeAgents};
use super::objects::{
    CONFIGURATIONS, NAME_LABEL, PATHS_VARIABLE, Reference, Server, items, path_of,
};
use super::plurals::wrong_plural;
use crate::console::counted;
use crate::input::{labels, text};
use crate::model::blueprint::{Blueprint, CONVERSION_PATH};
use crate::project::{Project, cargo};

/// Certificates are renewed long before this, unless something is wrong.
const LEAST_LIFE_SECONDS: i64 = 7 * 24 * 60 * 60;

/// The answer to one question.
#[derive(Serialize)]
pub struct Check {
    /// The question, in a word.
    pub topic: &'static str,
    /// What was found.
    pub finding: String,
    /// What to do, if that is a problem.
    pub fix: Option<String>,
}

impl Check {
    fn fine(topic: &'static str, finding: String) -> Self {
        Self {
            topic,
            finding,
            fix: None,
        }
    }

    fn problem(topic: &'static str, finding: String, fix: impl Into<String>) -> Self {
        Self {
            topic,
            finding,
            fix: Some(fix.into()),
        }
    }
}

/// Examines each install of the project. `blueprint` is its source, if that can be read.
pub fn examine(
    kubectl: &Kubectl,
    project: &Project,
    blueprint: Option<&Blueprint>,
) -> Result<Vec<Check>> {
    let (root, settings) = (&project.root, &project.settings);
    let project = &*settings.project_name;
    let objects = kubectl.list("deployments,services", &format!("{NAME_LABEL}={project}"))?;
    let servers: Vec<_> = objects
        .iter()
        .filter_map(|it| Server::new(it, project, &objects))
        .collect();
    let configurations = kubectl.list(CONFIGURATIONS, "")?;
    let mut checks = Vec::new();
    for server in &servers {
        let mut callers = configurations.clone();
        callers.retain(|it| !server.callers(it).is_empty());
        let agents = NodeAgents::read_for(kubectl, &callers)?;
        let lock_out = lockout::find(&callers, &agents, &settings.exempt_namespaces)?;
        let wrong_plural = wrong_plural(kubectl, &callers)?;
        callers.extend(kubectl.get(converted_by(kubectl, server)?)?);
        checks.push(replicas(server));
        checks.extend(match server.certificate_secret() {
            Some(name) => certificates(
                server,
                &callers,
                &kubectl.get([name])?.pop().unwrap_or_default(),
            ),
            None => Vec::new(),
        });
        checks.extend(registration(server, &callers, blueprint));
        checks.extend(wrong_plural.map(|(cause, fix)| Check::problem("webhooks", cause, fix)));
        if let Some(blueprint) = blueprint
            && let Some(file) = server
                .policy(&kubectl.get(server.policy_map())?)
                .transpose()
        {
            let policy = file.and_then(|file| file.check(blueprint, || cargo::build(root)));
            checks.extend(policy::checks(policy, SystemTime::now()));
        }
        checks.push(match lock_out {
            Some((cause, fix)) => Check::problem("lock-out", cause, fix),
            None => Check::fine(
                "lock-out",
                "no webhook can keep a node-critical DaemonSet from starting".into(),
            ),
        });
    }
    for configuration in configurations
        .iter()
        .filter(|it| labels(it).get(NAME_LABEL).is_some_and(|it| it == project))
    {
        let calls_service = items(&configuration["webhooks"])
            .iter()
            .any(|it| it["clientConfig"]["service"].is_object());
        if calls_service
            && servers
                .iter()
                .all(|server| server.callers(configuration).is_empty())
        {
            let Reference { kind, name, .. } = Reference::of(configuration);
            let finding = format!(
                "the {kind} {name} calls a Service that is missing, or has no Deployment behind it"
            );
            checks.push(Check::problem(
                "webhooks",
                finding,
                format!("deploy again, or run `kubectl delete {kind} {name}`"),
            ));
        }
    }
    if checks.is_empty() {
        let finding = format!("{project} is not installed");
        checks.push(Check::problem(
            "replicas",
            finding,
            "check --context, or run `make deploy`",
        ));
    }
    Ok(checks)
}

fn replicas(server: &Server) -> Check {
    let deployment = &server.deployment;
    let count = |field| deployment["status"][field].as_u64().unwrap_or_default();
    let (wanted, ready) = (
        deployment["spec"]["replicas"].as_u64().unwrap_or(1),
        count("readyReplicas"),
    );
    let Reference {
        namespace, name, ..
    } = server.reference();
    let finding = format!(
        "{ready} of {wanted} are ready in {namespace}/{name}, for {}",
        text(&server.container()["image"])
    );
    let is_rolled_out = deployment["status"]["observedGeneration"]
        == deployment["metadata"]["generation"]
        && count("replicas") == count("updatedReplicas");
    let look = format!(
        "run `kubectl -n {namespace} describe pods` and `{}`",
        server.logs_command()
    );
    if wanted == 0 {
        Check::problem(
            "replicas",
            finding,
            format!("run `kubectl -n {namespace} scale deployment/{name} --replicas=2`"),
        )
    } else if !is_rolled_out {
        Check::problem(
            "replicas",
            format!("{finding}, and a rollout is unfinished"),
            format!("if it stays so, {look}"),
        )
    } else if ready < wanted {
        let fix = format!(
            "{look}; `kb-rs undeploy --webhook NAME` unblocks writes until this is \
            fixed"
        );
        Check::problem("replicas", finding, fix)
    } else {
        Check::fine("replicas", finding)
    }
}

/// What a `clientConfig` at `pointer` in `object` belongs to.
fn caller_name(object: &Value, pointer: &str) -> String {
    let webhook = object.pointer(pointer.trim_end_matches("/clientConfig"));
    match webhook.and_then(|it| it["name"].as_str()) {
        Some(name) => name.into(),
        None => format!("the conversion of {}", Reference::of(object).name),
    }
}

fn certificates(server: &Server, callers: &[Value], secret: &Value) -> Vec<Check> {
    let now = ASN1Time::now();
    let mut by_bundle = BTreeMap::<_, Vec<_>>::new();
    for object in callers {
        for (pointer, config) in server.callers(object) {
            let host = format!(
                "{}.{}.svc",
                text(&config["service"]["name"]),
                text(&config["service"]["namespace"])
            );
            by_bundle
                .entry((text(&config["caBundle"]), host))
                .or_default()
                .push(caller_name(object, &pointer));
        }
    }
    let is_self_managed = server.variable("KB_CERT_SECRET").is_some();
    let fix = if is_self_managed {
        format!(
            "running replicas fix this themselves; if they do not, read `{}`",
            server.logs_command()
        )
    } else if secret["metadata"]["annotations"]["cert-manager.io/certificate-name"].is_string() {
        "check that cert-manager and its cainjector run, and that the Certificate is ready".into()
    } else {
        "put a valid certificate in the Secret, and deploy with its CA in CA_BUNDLE".into()
    };
    let check = |((bundle, host), names): ((&str, String), Vec<String>)| {
        let who = match &names[..] {
            [first, rest @ ..] if !rest.is_empty() => format!("{first} and {} more", rest.len()),
            _ => names.concat(),
        };
        match certificate::verify(bundle, text(&secret["data"]["tls.crt"]), &host, now) {
            Err(why) => Check::problem("certificate", format!("{who}: {why}"), &fix),
            Ok(until) => Check {
                topic: "certificate",
                finding: format!(
                    "the caBundle verifies it until {}, for {who}",
                    certificate::day(until)
                ),
                // Replicas may have been told to issue short-lived ones.
                fix: (until.timestamp() - now.timestamp() < LEAST_LIFE_SECONDS && !is_self_managed)
                    .then(|| format!("that is less than a week; {fix}")),
            },
        }
    };
    by_bundle.into_iter().map(check).collect()
}

/// `kb-rs deploy` tells replicas their paths, and they are ready only if they serve them all. Of
/// replicas that were installed in another way, only the project's source tells.
fn registration(server: &Server, callers: &[Value], blueprint: Option<&Blueprint>) -> Vec<Check> {
    let webhooks = blueprint.map(Blueprint::registered).unwrap_or_default();
    let lists_paths = |told: &&str| told.split_whitespace().any(|it| !it.contains('+'));
    let told = server.variable(PATHS_VARIABLE).filter(lists_paths);
    let (served, by): (BTreeSet<_>, _) = match (told, blueprint) {
        (Some(paths), _) => (paths.split_whitespace().collect(), "the replicas"),
        (None, Some(blueprint)) => {
            let paths = webhooks.iter().map(|it| it.path.as_str());
            let conversion = (!blueprint.conversions.is_empty()).then_some(CONVERSION_PATH);
            (paths.chain(conversion).collect(), "this project's source")
        }
        (None, None) => {
            let finding = "cannot tell what is served, as the project's markers have errors".into();
            return vec![Check::problem(
                "webhooks",
                finding,
                "correct what `kb-rs list` reports",
            )];
        }
    };
    let (mut checks, mut registered) = (Vec::new(), BTreeSet::new());
    for object in callers {
        for (pointer, config) in server.callers(object) {
            let (path, name) = (path_of(config), caller_name(object, &pointer));
            registered.insert(path);
            if !served.iter().any(|it| it.split('=').next() == Some(path)) {
                let finding = format!("{name} calls {path}, which is not served by {by}");
                let at_once = format!(", or for a quick fix run `kb-rs undeploy --webhook {name}`");
                let fix = format!(
                    "run `make deploy`{}",
                    if path == CONVERSION_PATH {
                        ""
                    } else {
                        &at_once
                    }
                );
                checks.push(Check::problem("webhooks", finding, fix));
            }
        }
    }
    for path in served
        .difference(&registered)
        .filter(|it| !it.contains(['=', '+']))
    {
        let finding = format!("{path} is served by {by} but not registered, so it is never called");
        checks.push(Check::problem("webhooks", finding, "deploy again"));
    }
    if checks.is_empty() {
        let count = counted(registered.len(), "path");
        checks.push(Check::fine(
            "webhooks",
            format!("{count} registered, the same as served by {by}"),
        ));
    }
    checks
}
