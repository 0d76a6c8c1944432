//! The manual says what the product does.

use clap::CommandFactory;
use kb_rs::commands::Cli;
use walkdir::WalkDir;

use crate::support::{Project, assert_contains, command, repository, run};

/// The text of a file of this repository.
pub fn page(path: &str) -> String {
    std::fs::read_to_string(repository().join(path)).unwrap()
}

/// Each fenced block of a page: the text before it, its language, and its lines.
pub fn blocks(page: &str) -> Vec<(&str, &str, &str)> {
    let parts: Vec<_> = page.split("```").collect();
    parts
        .chunks_exact(2)
        .map(|pair| (pair[0], pair[1].split_once('\n').unwrap()))
        .map(|(before, (language, code))| (before, language, code))
        .collect()
}

/// Does what a page tells its reader to, up to the heading `end`.
///
/// A command that ends in `# prints: TEXT` or `# fails: TEXT` must do so. The sentence before a
/// block of code names its file, and says where in it the code goes.
fn follow(page: &str, end: &str, name: &str) {
    let project = Project::empty(name);
    let mut folder = project.root.parent().unwrap().to_owned();
    for (before, language, code) in blocks(page.split(end).next().unwrap()) {
        let instruction = before
            .trim()
            .rsplit("\n\n")
            .next()
            .unwrap()
            .replace('\n', " ");
        let file = instruction
            .split('`')
            .find(|word| word.ends_with(".rs") || word.ends_with(".yaml"))
            .unwrap_or_default();
        match language {
            "sh" => {
                for line in code
                    .lines()
                    .filter(|line| !line.starts_with("cargo install"))
                {
                    if line.starts_with("cd ") {
                        assert_eq!(line, format!("cd {name}"));
                        project.share_builds();
                        folder.clone_from(&project.root);
                        continue;
                    }
                    let ran = run(command(&folder, "bash -c").arg(line), "");
                    match line
                        .split_once("# ")
                        .and_then(|(_, comment)| comment.split_once(": "))
                    {
                        Some(("fails", reason)) => drop(ran.fails(reason)),
                        Some(("prints", text)) => {
                            let ran = ran.exits(0);
                            assert_contains(&(ran.stdout + &ran.stderr), text);
                        }
                        _ => drop(ran.ok()),
                    }
                }
            }
            "yaml" => project.write(file, code),
            "rust" if instruction.contains("`TODO`") => project.write_rule(
                file.trim_start_matches("src/webhooks/")
                    .trim_end_matches(".rs"),
                code.trim_end(),
            ),
            "rust" if instruction.contains("below the marker") => {
                project.replace(file, "#[allow", &format!("{code}#[allow"))
            }
            "rust" => project.write(
                file,
                format!(
                    "{}{code}}}\n",
                    project
                        .read(file)
                        .split("    #[tokio::test]")
                        .next()
                        .unwrap()
                ),
            ),
            _ => {}
        }
    }
}

#[test]
fn the_tutorial_works() {
    needs_cluster!();
    follow(&page("docs/tutorial.md"), "## Deploy it", "team-labels");
}

#[test]
fn the_readme_gets_to_a_denial() {
    follow(&page("README.md"), "\n## ", "first-hooks");
}

#[test]
fn the_commands_page_is_the_help_and_every_command_has_an_example() {
    fn describe(command: &mut clap::Command, name: &str, page: &mut String) {
        let help = command.render_help().to_string();
        assert_contains(&help, "Example");
        let lines: Vec<_> = help.trim_end().lines().map(str::trim_end).collect();
        *page += &format!("\n## {name}\n\n```text\n{}\n```\n", lines.join("\n"));
        for inner in command
            .get_subcommands_mut()
            .filter(|inner| inner.get_name() != "help")
        {
            describe(inner, &format!("{name} {}", inner.get_name()), page);
        }
    }
    let mut expected = "# Commands\n\nWritten from the commands' own help by `make snapshots`. They work from any folder of a project.\n".to_owned();
    let mut cli = Cli::command().term_width(100);
    cli.build();
    describe(&mut cli, "kb-rs", &mut expected);
    if std::env::var("INSTA_UPDATE").as_deref() == Ok("always") {
        std::fs::write(repository().join("docs/commands.md"), &expected).unwrap();
    }
    assert!(
        page("docs/commands.md") == expected,
        "docs/commands.md is stale; run `make snapshots`"
    );
}

#[test]
fn help_prints_every_page_and_still_describes_commands() {
    let nowhere = Project::empty("nowhere");
    let topics = nowhere.ok("kb-rs help");
    for entry in std::fs::read_dir(repository().join("docs")).unwrap() {
        let file = entry.unwrap().file_name().into_string().unwrap();
        if let Some(topic) = file.strip_suffix(".md") {
            assert_contains(&topics, &format!("\n  {topic} "));
            // A page that has a command's name would be hidden by it.
            let printed = nowhere.ok(&format!("kb-rs help {topic}"));
            assert_eq!(printed.trim_end(), page(&format!("docs/{file}")).trim_end());
        }
    }
    assert_contains(&nowhere.ok("kb-rs help markers.md#rbac"), "# Markers");
    assert_contains(&nowhere.ok("kb-rs help init"), "--domain");
    assert_contains(&nowhere.ok("kb-rs help create webhook"), "--kind");
    nowhere.refuses("kb-rs help marker", "did you mean `markers`?");
}

#[test]
fn the_markers_page_has_every_marker_and_argument() {
    let page = page("docs/markers.md");
    for (marker, arguments) in kb_rs::markers::marker_catalogue() {
        assert_contains(&page, marker);
        for argument in arguments.iter().filter(|name| !name.is_empty()) {
            assert!(
                page.contains(&format!("`{argument}`")) || page.contains(&format!("{argument}=")),
                "{marker} {argument}"
            );
        }
    }
}

#[test]
fn links_between_pages_lead_somewhere() {
    let pages = [".", "docs", "examples"]
        .into_iter()
        .flat_map(|folder| WalkDir::new(repository().join(folder)).max_depth(1))
        .map(|entry| entry.unwrap().into_path());
    for path in pages.filter(|path| path.extension().is_some_and(|extension| extension == "md")) {
        let text = std::fs::read_to_string(&path).unwrap();
        for link in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
            .filter(|link| !link.contains("://"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                path.clone()
            } else {
                path.with_file_name(file)
            };
            let has_heading = || {
                std::fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && kb_rs::model::names::slug(line) == anchor)
            };
            assert!(
                target.exists() && (anchor.is_empty() || has_heading()),
                "{} links to {link}",
                path.display()
            );
        }
    }
}

#[test]
fn the_readme_shows_what_the_demo_prints() {
    let snapshot = page("snapshots/try_demo.snap");
    assert_contains(
        &page("README.md"),
        snapshot.splitn(3, "---\n").last().unwrap().trim(),
    );
}
