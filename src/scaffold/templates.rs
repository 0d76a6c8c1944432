//! The embedded templates, which are laid out like the project that they make.

use anyhow::{Context, Result};
use handlebars::Handlebars;
use include_dir::{Dir, DirEntry, include_dir};
use serde::Serialize;

use crate::plan::Files;
use crate::text::normalize;

static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates");

mod helpers {
    // JSON's quoting is also YAML's and TOML's, and keeps `no` or `1e3` a string.
    handlebars::handlebars_helper!(quote: |value: Json| value.to_string());
}

/// Every file in `folder`, however deep.
pub(super) fn walk(folder: &Dir) -> Files {
    let files = folder.entries().iter().flat_map(|entry| match entry {
        DirEntry::Dir(inner) => walk(inner),
        DirEntry::File(file) => [(
            file.path().to_string_lossy().replace('\\', "/"),
            normalize(file.contents_utf8().unwrap_or_default()),
        )]
        .into(),
    });
    files.collect()
}

/// The templates of the scaffold: not those for `generate`, nor those that a `create` names.
pub(super) fn scaffolded() -> impl Iterator<Item = (String, String)> {
    let is_for_generate = |text: &str| {
        text.lines()
            .next()
            .is_some_and(|line| line.contains("{{generated}}"))
    };
    walk(&TEMPLATES)
        .into_iter()
        .filter(move |(path, text)| !path.contains("}.") && !is_for_generate(text))
}

/// Renders the template of the file `path`. An undefined variable is an error.
pub fn render(path: &str, context: &impl Serialize) -> Result<String> {
    let source = TEMPLATES
        .get_file(format!("{path}.hbs"))
        .and_then(|file| file.contents_utf8())
        .with_context(|| format!("no template for {path}"))?;
    let mut engine = Handlebars::new();
    engine.set_strict_mode(true);
    engine.register_escape_fn(handlebars::no_escape);
    engine.register_helper("quote", Box::new(helpers::quote));
    engine
        .render_template(&normalize(source), context)
        .with_context(|| format!("cannot render {path}"))
}
