//! Keeping `mod api;` in the crate's root for as long as there is a `src/api/`.

use anyhow::Result;
use syn::spanned::Spanned;
use syn::{Item, ItemMod, Visibility};

use crate::markers::API_LIST;
use crate::plan::Plan;

/// Plans to add or remove the declaration, in the file that declares `webhooks`.
pub fn plan(plan: &mut Plan) -> Result<()> {
    let is_wanted = plan.read(API_LIST)?.is_some();
    // The user's own module of that name.
    if plan.read("src/api.rs")?.is_some() {
        return Ok(());
    }
    for path in ["src/main.rs", "src/lib.rs"] {
        if let Some(text) = plan.read(path)?.and_then(|text| edited(text, is_wanted)) {
            plan.write(path, text)?;
        }
    }
    proc_macro2::extra::invalidate_current_thread_spans();
    Ok(())
}

/// `source` with or without the declaration, if that is a change. Broken Rust is left to cargo.
fn edited(mut source: String, is_wanted: bool) -> Option<String> {
    let file: syn::File = syn::parse_str(&source).ok()?;
    let modules = file.items.iter().filter_map(|item| match item {
        Item::Mod(module) => Some(module),
        _ => None,
    });
    let named = |name: &str| modules.clone().find(|module| module.ident == name);
    let webhooks = named("webhooks")?;
    let has_path = |module: &ItemMod| module.attrs.iter().any(|it| it.path().is_ident("path"));
    match named("api") {
        None if is_wanted => {
            // Where rustfmt would sort it.
            let next = (modules.clone())
                .find(|it| it.content.is_none() && it.ident.to_string().as_str() > "api")?;
            let is_public = matches!(webhooks.vis, Visibility::Public(_));
            let line = if is_public {
                "pub mod api;\n"
            } else {
                "mod api;\n"
            };
            source.insert_str(next.span().byte_range().start, line);
        }
        Some(api) if !is_wanted && api.content.is_none() && !has_path(api) => {
            let mut range = api.span().byte_range();
            range.end += usize::from(source[range.end..].starts_with('\n'));
            source.replace_range(range, "");
        }
        _ => return None,
    }
    Some(source)
}

#[cfg(test)]
mod tests {
    use super::edited;

    #[test]
    fn the_declaration_comes_and_goes_in_sorted_place() {
        for with in [
            "//! Café.\n\nmod api;\nmod state;\nmod webhooks;\n",
            "mod acme;\nmod api;\n/// Settings.\n#[macro_use]\nmod config;\nmod webhooks;\n",
            "// no mod api; here\npub mod api;\npub mod webhooks;\n",
        ] {
            let without = with.replace("pub mod api;\n", "").replace("mod api;\n", "");
            assert_eq!(edited(with.into(), false).as_ref(), Some(&without));
            assert_eq!(edited(without.clone(), true).as_deref(), Some(with));
            assert_eq!(
                (edited(with.into(), true), edited(without, false)),
                (None, None)
            );
        }
    }

    #[test]
    fn the_users_own_modules_and_other_files_stay() {
        for (source, is_wanted) in [
            ("mod api {}\nmod webhooks;\n", false),
            ("#[path = \"x.rs\"]\nmod api;\nmod webhooks;\n", false),
            ("mod other;\n", true),
            ("mod webhooks;\nfn main( {", true),
        ] {
            assert_eq!(edited(source.into(), is_wanted), None, "{source}");
        }
    }
}
