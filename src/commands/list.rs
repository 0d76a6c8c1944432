use anyhow::Result;
use clap::{Args, ValueEnum};
use serde_json::json;

use super::Conclusion;
use crate::console::{BOLD, DIM, printable};
use crate::model::blueprint::{Blueprint, CONVERSION_PATH, Conversion, Registration};
use crate::model::bundle::Bundle;
use crate::model::webhook::Enforcement;
use crate::project::{Project, generate};
use crate::say;

/// List the webhooks in call order, with their rules, paths, policies and source lines
#[derive(Args)]
#[command(
    after_help = "Mutators run one after another, in the order shown. Validators then run all at \
                  once.

Example:\n  kb-rs list\n  kb-rs list -o json"
)]
pub struct List {
    /// The output format
    #[arg(short, long, value_enum, default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl List {
    pub fn run(self) -> Result<Conclusion> {
        let project = Project::find()?;
        let blueprint = generate::read_blueprint(&project.plan(), &project.settings)?;
        match self.output {
            Format::Json => say!("{:#}", as_json(&blueprint))?,
            Format::Text
                if blueprint.registrations.is_empty() && blueprint.conversions.is_empty() =>
            {
                say!("No webhooks yet. Add one with `kb-rs create webhook`.")?
            }
            Format::Text => {
                blueprint.registrations.iter().try_for_each(describe)?;
                blueprint
                    .conversions
                    .iter()
                    .try_for_each(describe_conversion)?;
                (blueprint.possible_bundles().iter()).try_for_each(|it| suggest_bundle(it))?;
            }
        }
        Ok(Conclusion::Done)
    }
}

fn as_json(blueprint: &Blueprint) -> serde_json::Value {
    let webhooks = blueprint.registrations.iter().map(|each| {
        let mut webhook = json!(each.webhook);
        webhook["type"] = json!(each.phase);
        webhook["path"] = json!(each.path);
        webhook["enforcement"] = json!(each.enforcement);
        webhook["exempt"] = json!(each.exemption);
        if each.image_updates {
            webhook["imageUpdates"] = true.into();
        }
        if let Some(bundle) = &each.bundle {
            webhook["bundle"] = json!(bundle);
        }
        webhook["handler"] = json!(each.handler.join("::"));
        webhook["source"] = json!(each.place);
        webhook
    });
    let conversions = blueprint.conversions.iter().map(|each| {
        json!({
            "crd": each.crd,
            "hub": each.hub,
            "spoke": each.spoke,
            "path": CONVERSION_PATH,
            "source": each.place,
        })
    });
    json!({
        "webhooks": webhooks.collect::<Vec<_>>(),
        "conversions": conversions.collect::<Vec<_>>(),
    })
}

fn row(label: &str, value: impl std::fmt::Display) -> Result<()> {
    Ok(say!(
        "  {DIM}{label:10}{DIM:#} {}",
        printable(&value.to_string())
    )?)
}

/// Prints one webhook, then an empty line.
pub fn describe(registration: &Registration) -> Result<()> {
    let webhook = &registration.webhook;
    say!("{} {BOLD}{}{BOLD:#}", registration.phase, webhook.name)?;
    row(
        "path",
        webhook
            .client_config
            .url
            .as_ref()
            .unwrap_or(&registration.path),
    )?;
    if let Some(Bundle { label, name, path }) = &registration.bundle {
        row("bundle", format!("{label}, registered as {name} at {path}"))?;
    }
    for (index, rule) in registration.rules().iter().enumerate() {
        row(if index == 0 { "matches" } else { "" }, rule)?;
    }
    webhook
        .namespace_selector
        .iter()
        .try_for_each(|selector| row("namespaces", selector))?;
    webhook
        .object_selector
        .iter()
        .try_for_each(|selector| row("objects", selector))?;
    webhook
        .match_conditions
        .iter()
        .try_for_each(|condition| row("if", &condition.expression))?;
    if registration.image_updates {
        row("if", "for an update of a Pod, only if it changes an image")?;
    }
    row("skips", &registration.exemption)?;
    let policy = match (registration.enforcement, webhook.fails_open()) {
        (Enforcement::Warn, _) => "warns only, and fails open",
        (_, true) => "fails open (Ignore)",
        (_, false) => "fails closed (Fail)",
    };
    let again = if webhook.is_reinvoked() {
        ", runs again if needed"
    } else {
        ""
    };
    row(
        "policy",
        format!("{policy}, {} s timeout{again}", webhook.timeout().as_secs()),
    )?;
    row("source", &registration.place)?;
    Ok(say!("")?)
}

fn suggest_bundle(handlers: &[&Registration]) -> Result<()> {
    let existing = handlers.iter().find_map(|it| it.bundle.as_ref());
    say!(
        "These {} handlers match the same requests. With `// +kb-rs:bundle={}` above each, the API\n\
         server makes one call for all of them (see `kb-rs help bundles`):",
        handlers.len(),
        existing.map_or("NAME", |it| &*it.label)
    )?;
    for each in handlers {
        say!("  {}", printable(&each.place.to_string()))?;
    }
    Ok(say!("")?)
}

/// Prints one conversion, then an empty line.
pub fn describe_conversion(conversion: &Conversion) -> Result<()> {
    say!("converting {BOLD}{}{BOLD:#}", conversion.crd)?;
    row("path", CONVERSION_PATH)?;
    row(
        "versions",
        format!(
            "{} to and from the hub, {}",
            conversion.spoke, conversion.hub
        ),
    )?;
    row("source", &conversion.place)?;
    Ok(say!("")?)
}
