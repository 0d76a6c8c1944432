//! What a file declares: the functions, types and modules that markers can be about.

use std::collections::BTreeMap;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use syn::spanned::Spanned;
use syn::{
    Attribute, Expr, FnArg, GenericArgument, ImplItem, Item, Lit, PathArguments, Type, UseTree,
    Visibility,
};

use super::diagnostic::{Diagnostic, SourceFile, Span};

/// How many tokens may stand in a row outside functions. The parser recurses on each, at worst.
const MAX_RUN: usize = 1000;

/// A file's declarations, each list in source order.
#[derive(Default)]
pub struct Outline {
    pub functions: Vec<Function>,
    pub types: Vec<ResourceType>,
    pub structs: Vec<Struct>,
    /// Each `mod`, by its path within the file, and whether others can always reach it.
    pub modules: Vec<(Vec<String>, bool)>,
    /// What each name from a `use` or a `type` stands for.
    imports: BTreeMap<String, String>,
    /// The modules imported with `*`.
    globs: Vec<String>,
}

pub struct Function {
    /// The inline modules around it, then its name.
    pub path: Vec<String>,
    pub name_span: Span,
    /// Where its body ends.
    pub end: usize,
    /// False for a method, a private function, and one behind `#[cfg]`.
    pub is_reachable: bool,
    pub parameters: Vec<Parameter>,
}

pub struct Struct {
    /// The inline modules around it, then its name.
    pub path: Vec<String>,
    pub name_span: Span,
    pub is_reachable: bool,
}

pub struct Parameter {
    /// The type as written.
    pub span: Span,
    /// `Some(true)` for `&mut T`, and `Some(false)` for `&T`.
    pub mutable: Option<bool>,
    /// The path of `T`, then those of its type arguments.
    pub type_paths: Vec<String>,
}

/// A type that derives `CustomResource` or implements `k8s_openapi::Resource`.
pub struct ResourceType {
    /// The inline modules around it.
    pub modules: Vec<String>,
    pub name_span: Span,
    /// The `#[kube]` attribute's values; an `impl`'s constants are put in the same terms.
    pub settings: BTreeMap<String, String>,
}

/// Outlines a file from its `tokens`. Function bodies are left to the compiler.
pub fn read(source: &SourceFile, tokens: TokenStream) -> Result<Outline, Diagnostic> {
    let file: syn::File = syn::parse2(without_bodies(source, tokens)?).map_err(|error| {
        Diagnostic::error(
            &source.span(error.span().byte_range()),
            format!("this is not valid Rust: {error}"),
        )
        .help("fix it, so that the markers in this file can be read")
    })?;
    let mut outline = Outline::default();
    outline.add_items(source, &file.items, &[]);
    Ok(outline)
}

fn without_bodies(source: &SourceFile, tokens: TokenStream) -> Result<TokenStream, Diagnostic> {
    let (mut in_signature, mut run) = (false, 0);
    // A comma ends a run, except between a type's `<>` or a closure's `||`.
    let (mut angles, mut bars) = (0usize, 0usize);
    let strip = |token: TokenTree| {
        run += 1;
        if run > MAX_RUN {
            return Err(Diagnostic::error(
                &source.span(token.span().byte_range()),
                format!("there are more than {MAX_RUN} tokens in a row here; split this code up"),
            ));
        }
        match &token {
            TokenTree::Ident(word) if word == "fn" => in_signature = true,
            TokenTree::Punct(mark) => match mark.as_char() {
                ';' => (in_signature, run, angles, bars) = (false, 0, 0, 0),
                '<' => angles += 1,
                '>' => angles = angles.saturating_sub(1),
                '|' => bars += 1,
                ',' | '#' if angles == 0 && bars % 2 == 0 => run = 0,
                _ => {}
            },
            TokenTree::Group(group) => {
                let is_block = group.delimiter() == Delimiter::Brace;
                let inner = if is_block && in_signature {
                    TokenStream::new()
                } else {
                    without_bodies(source, group.stream())?
                };
                if is_block {
                    (in_signature, run) = (false, 0);
                }
                let mut stripped = Group::new(group.delimiter(), inner);
                stripped.set_span(group.span());
                return Ok(stripped.into());
            }
            _ => {}
        }
        Ok(token)
    };
    tokens.into_iter().map(strip).collect()
}

fn is_reachable(visibility: &Visibility, attributes: &[Attribute]) -> bool {
    !matches!(visibility, Visibility::Inherited)
        && !attributes
            .iter()
            .any(|attribute| attribute.path().is_ident("cfg"))
}

fn path_text(path: &syn::Path) -> String {
    path.segments
        .iter()
        .map(|segment| segment.ident.to_string())
        .collect::<Vec<_>>()
        .join("::")
}

impl Outline {
    /// The full paths that the type written as `path` may have.
    pub fn resolve(&self, path: &str) -> Vec<String> {
        let first = path.split("::").next().unwrap_or(path);
        match self.imports.get(first) {
            Some(import) => vec![format!("{import}{}", &path[first.len()..])],
            None => self
                .globs
                .iter()
                .map(|module| format!("{module}::{path}"))
                .chain([path.to_owned()])
                .collect(),
        }
    }

    fn add_items(&mut self, source: &SourceFile, items: &[Item], modules: &[String]) {
        let within = |name: &syn::Ident| [modules, &[name.to_string()]].concat();
        let function = |signature: &syn::Signature, body: &syn::Block, is_reachable| Function {
            path: within(&signature.ident),
            name_span: source.span(signature.ident.span().byte_range()),
            end: body.brace_token.span.join().byte_range().end,
            is_reachable,
            parameters: signature
                .inputs
                .iter()
                .map(|input| parameter(source, input))
                .collect(),
        };
        for item in items {
            match item {
                Item::Fn(item) => self.functions.push(function(
                    &item.sig,
                    &item.block,
                    is_reachable(&item.vis, &item.attrs),
                )),
                Item::Use(item) if modules.is_empty() => self.add_import(&item.tree, String::new()),
                Item::Type(alias) if modules.is_empty() => {
                    if let Type::Path(named) = &*alias.ty {
                        let target = self
                            .resolve(&path_text(&named.path))
                            .pop()
                            .unwrap_or_default();
                        self.imports.insert(alias.ident.to_string(), target);
                    }
                }
                Item::Mod(item) => {
                    self.modules
                        .push((within(&item.ident), is_reachable(&item.vis, &item.attrs)));
                    if let Some((_, items)) = &item.content {
                        self.add_items(source, items, &within(&item.ident));
                    }
                }
                Item::Struct(item) => {
                    self.structs.push(Struct {
                        path: within(&item.ident),
                        name_span: source.span(item.ident.span().byte_range()),
                        is_reachable: is_reachable(&item.vis, &item.attrs),
                    });
                    let settings = kube_settings(&item.attrs);
                    if !settings.is_empty() {
                        self.types.push(ResourceType {
                            modules: modules.to_vec(),
                            name_span: source.span(item.ident.span().byte_range()),
                            settings,
                        });
                    }
                }
                Item::Impl(item) => {
                    for member in &item.items {
                        if let ImplItem::Fn(method) = member {
                            self.functions
                                .push(function(&method.sig, &method.block, false));
                        }
                    }
                    if item
                        .trait_
                        .as_ref()
                        .is_some_and(|(path, _)| path_text(path) == "k8s_openapi::Resource")
                    {
                        let name_span = source.span(item.self_ty.span().byte_range());
                        let settings = resource_constants(name_span.text(), &item.items);
                        self.types.push(ResourceType {
                            modules: modules.to_vec(),
                            name_span,
                            settings,
                        });
                    }
                }
                _ => {}
            }
        }
    }

    fn add_import(&mut self, tree: &UseTree, prefix: String) {
        let full = |name: &syn::Ident| {
            if name == "self" {
                prefix.trim_end_matches("::").to_owned()
            } else {
                format!("{prefix}{name}")
            }
        };
        match tree {
            UseTree::Path(path) => self.add_import(&path.tree, format!("{prefix}{}::", path.ident)),
            UseTree::Group(group) => group
                .items
                .iter()
                .for_each(|tree| self.add_import(tree, prefix.clone())),
            UseTree::Glob(_) => self.globs.push(prefix.trim_end_matches("::").to_owned()),
            UseTree::Rename(rename) => drop(
                self.imports
                    .insert(rename.rename.to_string(), full(&rename.ident)),
            ),
            UseTree::Name(name) => {
                let path = full(&name.ident);
                self.imports.insert(
                    path.rsplit("::").next().unwrap_or_default().to_owned(),
                    path,
                );
            }
        }
    }
}

fn parameter(source: &SourceFile, input: &FnArg) -> Parameter {
    let FnArg::Typed(typed) = input else {
        return Parameter {
            span: source.span(input.span().byte_range()),
            mutable: None,
            type_paths: Vec::new(),
        };
    };
    let (mutable, referent) = match &*typed.ty {
        Type::Reference(reference) => (Some(reference.mutability.is_some()), &*reference.elem),
        other => (None, other),
    };
    let mut type_paths = Vec::new();
    if let Type::Path(named) = referent {
        type_paths.push(path_text(&named.path));
        if let Some(PathArguments::AngleBracketed(arguments)) =
            named.path.segments.last().map(|segment| &segment.arguments)
        {
            type_paths.extend(arguments.args.iter().filter_map(|argument| match argument {
                GenericArgument::Type(Type::Path(named)) => Some(path_text(&named.path)),
                _ => None,
            }));
        }
    }
    Parameter {
        span: source.span(typed.ty.span().byte_range()),
        mutable,
        type_paths,
    }
}

fn string_value(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Lit(syn::ExprLit {
            lit: Lit::Str(text),
            ..
        }) => Some(text.value()),
        _ => None,
    }
}

fn kube_settings(attributes: &[Attribute]) -> BTreeMap<String, String> {
    let lists = attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("kube"));
    let parser = syn::punctuated::Punctuated::<syn::Meta, syn::Token![,]>::parse_terminated;
    let setting = |meta: syn::Meta| {
        let value = meta
            .require_name_value()
            .ok()
            .and_then(|pair| string_value(&pair.value));
        (path_text(meta.path()), value.unwrap_or_default())
    };
    lists
        .filter_map(|attribute| attribute.parse_args_with(parser).ok())
        .flatten()
        .map(setting)
        .collect()
}

fn resource_constants(type_name: &str, members: &[ImplItem]) -> BTreeMap<String, String> {
    let mut settings = BTreeMap::from([
        ("root".to_owned(), type_name.to_owned()),
        ("schema".to_owned(), "disabled".to_owned()),
    ]);
    for member in members {
        match member {
            ImplItem::Const(constant) => {
                let key = constant
                    .ident
                    .to_string()
                    .to_lowercase()
                    .replace("url_path_segment", "plural");
                settings.extend(string_value(&constant.expr).map(|value| (key, value)));
            }
            ImplItem::Type(alias) if matches!(&alias.ty, Type::Path(named) if path_text(&named.path).ends_with("NamespaceResourceScope")) =>
            {
                settings.insert("namespaced".to_owned(), String::new());
            }
            _ => {}
        }
    }
    settings
}
