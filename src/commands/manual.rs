//! `kb-rs help TOPIC`: the pages of `docs/`, built into the binary.

use std::collections::BTreeMap;
use std::ffi::OsString;

use anyhow::{Result, bail};
use clap::CommandFactory;
use include_dir::{Dir, include_dir};

use super::{Cli, Conclusion};
use crate::console::BOLD;
use crate::model::suggest;
use crate::say;

static DOCS: Dir = include_dir!("$CARGO_MANIFEST_DIR/docs");

/// What a reader wants to do, and the topics for it, in the order of the README's index.
const TASKS: [(&str, &str); 6] = [
    ("Get started", "tutorial kubebuilder"),
    (
        "Write rules",
        "handlers markers rules bundles custom-resources conversion",
    ),
    ("Test rules", "try-and-dev cases gate"),
    ("Run in a cluster", "auditing policy deployment helm"),
    ("Maintain a project", "troubleshooting upgrading"),
    ("Look something up", "commands performance code-map"),
];

/// Each page's text, by its topic.
fn pages() -> BTreeMap<&'static str, &'static str> {
    DOCS.files()
        .filter_map(|it| {
            Some((
                it.path().to_str()?.strip_suffix(".md")?,
                it.contents_utf8()?,
            ))
        })
        .collect()
}

/// Answers `help` and `help TOPIC`. Other `arguments`, such as `help COMMAND`, are left to clap.
pub fn answer(arguments: &[OsString]) -> Option<Result<Conclusion>> {
    let printed = match arguments {
        [help] if help == "help" => list_topics(),
        [help, word] if help == "help" && word != "help" => {
            let word = word.to_str().filter(|word| !word.starts_with('-'))?;
            if Cli::command().find_subcommand(word).is_some() {
                return None;
            }
            print_page(word)
        }
        _ => return None,
    };
    Some(printed.map(|()| Conclusion::Done))
}

fn list_topics() -> Result<()> {
    say!("{}", Cli::command().render_help().ansi())?;
    say!("{BOLD}Topics, for `kb-rs help TOPIC`:{BOLD:#}")?;
    let pages = pages();
    let width = pages.keys().map(|it| it.len()).max().unwrap_or_default();
    for (task, topics) in TASKS {
        say!("\n{task}:")?;
        for (topic, text) in topics.split(' ').filter_map(|it| pages.get_key_value(it)) {
            let title = text.lines().next().unwrap_or_default();
            say!("  {topic:width$}  {}", title.trim_start_matches("# "))?;
        }
    }
    Ok(())
}

/// Takes a topic as the pages' links spell it too, such as `markers.md#selectors`.
fn print_page(word: &str) -> Result<()> {
    let topic = word.split(['.', '#']).next().unwrap_or(word).to_lowercase();
    let (pages, cli) = (pages(), Cli::command());
    let Some(text) = pages.get(&*topic) else {
        let commands = cli.get_subcommands().map(clap::Command::get_name);
        let choices = suggest::choose(word, commands.chain(pages.keys().map(|it| &**it)));
        bail!("there is no topic or command {word:?}; {choices}");
    };
    Ok(say!("{}", text.trim_end())?)
}
