//! Checking a match condition as the API server's compiler does: syntax, names and types.

mod declarations;
mod types;

use anyhow::{Context, Result, anyhow, bail, ensure};
use cel::IdedExpr;
use cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue, operators};
use declarations::{FUNCTIONS, fields, result_of};
use types::{Type, list, map, optional};

use crate::model::suggest::{choose, nearest};

const VARIABLES: [(&str, Type); 4] = [
    ("object", Type::Dyn),
    ("oldObject", Type::Dyn),
    ("request", Type::Request),
    ("authorizer", Type::Authorizer),
];

const TYPE_NAMES: [&str; 10] = [
    "bool",
    "bytes",
    "double",
    "int",
    "list",
    "map",
    "null_type",
    "string",
    "type",
    "uint",
];

/// Kubernetes 1.34 added these. A release takes a function in a new webhook only if the release
/// before it had the function too.
const TOO_NEW: [&str; 7] = [
    "distinct", "flatten", "range", "reverse", "slice", "sort", "sortBy",
];

/// The variables in reach, innermost last.
type Scope<'a> = Vec<(&'a str, Type)>;

/// Parses `expression` with the syntax that Kubernetes enables.
pub fn parse(expression: &str) -> Result<IdedExpr> {
    cel::parser::Parser::new()
        .enable_optional_syntax(true)
        .parse(expression)
        .map_err(|errors| {
            let (column, reason) = errors
                .errors
                .first()
                .map_or((0, ""), |error| (error.pos.1, &error.msg));
            let advice = if reason.contains("Recursion limit") {
                "split it into several conditions"
            } else {
                "compare with `==`, join with `&&` and `||`, and quote strings"
            };
            anyhow!(
                "this is not valid CEL, at character {column}: {}; {advice}",
                reason.split(" expecting").next().unwrap_or(reason)
            )
        })
}

/// Refuses an expression that does not compile to a boolean.
pub fn check(expression: &str) -> Result<()> {
    let result = type_of(&parse(expression)?, &VARIABLES.into())?;
    match result {
        Type::Bool => Ok(()),
        Type::Dyn | Type::Undecided => bail!(
            "the API server cannot tell that this CEL gives a boolean; compare it, as in `… == \
             true`"
        ),
        _ => bail!(
            "this CEL gives {result}, and a condition must give a boolean; compare it with \
             something"
        ),
    }
}

/// The warning for an expression that only the oldest supported release refuses.
pub fn warning(expression: &str) -> Option<String> {
    let parsed = parse(expression).ok()?;
    let references = parsed.references();
    let name = ["semver", "isSemver"]
        .into_iter()
        .find(|name| references.has_function(name))?;
    Some(format!(
        "Kubernetes 1.33 refuses `{name}` in a match condition; do without it, or add \
         `+kb-rs:unlisted` if all your clusters are newer"
    ))
}

fn type_of<'a>(node: &'a IdedExpr, scope: &Scope<'a>) -> Result<Type> {
    Ok(match &node.expr {
        Expr::Literal(literal) => match literal {
            LiteralValue::Boolean(_) => Type::Bool,
            LiteralValue::Bytes(_) => Type::Bytes,
            LiteralValue::Double(_) => Type::Double,
            LiteralValue::Int(_) => Type::Int,
            LiteralValue::Null => Type::Null,
            LiteralValue::String(_) => Type::String,
            LiteralValue::UInt(_) => Type::Uint,
        },
        Expr::Struct(_) | Expr::Unspecified => {
            bail!("a match condition cannot build a message; write a map, as in `{{'a': 1}}`")
        }
        Expr::Ident(name) => match scope.iter().rfind(|(declared, _)| declared == name) {
            Some((_, declared)) => declared.clone(),
            None if TYPE_NAMES.contains(&name.as_str()) => Type::Meta,
            None => bail!(
                "a match condition has no variable `{name}`; {}",
                choose(name, VARIABLES.map(|(name, _)| name))
            ),
        },
        Expr::Select(select) => {
            let field = field_of(&type_of(&select.operand, scope)?, &select.field)?;
            if select.test { Type::Bool } else { field }
        }
        Expr::List(literal) => {
            let items = (literal.elements.iter().enumerate())
                .map(|(index, item)| (item, literal.optional_indices.contains(&index)));
            list(common_type(items, scope)?)
        }
        Expr::Map(literal) => {
            let entries = literal.entries.iter().filter_map(|entry| {
                if let EntryExpr::MapEntry(entry) = &entry.expr {
                    Some(entry)
                } else {
                    None
                }
            });
            let keys = entries.clone().map(|entry| (&entry.key, false));
            let values = entries.map(|entry| (&entry.value, entry.optional));
            map(common_type(keys, scope)?, common_type(values, scope)?)
        }
        Expr::Comprehension(comprehension) => type_of_comprehension(comprehension, scope)?,
        Expr::Call(call) => type_of_call(call, scope)?,
    })
}

fn field_of(operand: &Type, field: &str) -> Result<Type> {
    match operand {
        Type::Dyn | Type::Undecided => Ok(Type::Dyn),
        Type::Map(_, value) => Ok(*value.clone()),
        Type::Optional(inner) => Ok(optional(field_of(inner, field)?)),
        _ => {
            let fields = fields(operand);
            fields.get(field).cloned().with_context(|| {
                let advice = if fields.is_empty() {
                    format!("remove it, or call it as `{field}()`")
                } else {
                    choose(field, fields.keys().copied())
                };
                format!("{operand} has no field `{field}`; {advice}")
            })
        }
    }
}

/// Kubernetes refuses a literal list or map of mixed types. An item written `?item` is optional.
fn common_type<'a>(
    items: impl Iterator<Item = (&'a IdedExpr, bool)>,
    scope: &Scope<'a>,
) -> Result<Type> {
    let mut common = Type::Undecided;
    for (item, is_optional) in items {
        let mut found = type_of(item, scope)?;
        if is_optional {
            found = result_of("value", true, &[found])
                .context("`?` marks an item that is not optional; remove it")?;
        }
        let joined = common
            .join(&found)
            .filter(|_| common == Type::Undecided || common.is_like(&found));
        common = joined.with_context(|| {
            format!(
                "this CEL mixes {common} and {found} in one list or map; wrap every item in \
                 `dyn()`"
            )
        })?;
    }
    Ok(common)
}

/// The types of a loop's `count` variables: an item, or else an index or key and its value.
fn loop_variables(range: &Type, count: usize) -> Result<Vec<Type>> {
    Ok(match (range, count) {
        (Type::Dyn | Type::Undecided, _) => vec![Type::Dyn; count],
        (Type::List(item), 2) => vec![Type::Int, *item.clone()],
        (Type::Map(key, value), 2) => vec![*key.clone(), *value.clone()],
        (Type::List(first) | Type::Map(first, _) | Type::Optional(first), _) => {
            vec![*first.clone()]
        }
        _ => bail!("this CEL loops over {range}; loop over a list or a map"),
    })
}

fn type_of_comprehension<'a>(
    comprehension: &'a ComprehensionExpr,
    scope: &Scope<'a>,
) -> Result<Type> {
    let names: Vec<_> = [&*comprehension.iter_var]
        .into_iter()
        .chain(comprehension.iter_var2.as_deref())
        .collect();
    let variables = loop_variables(&type_of(&comprehension.iter_range, scope)?, names.len())?;
    let mut inner = scope.clone();
    inner.extend(names.into_iter().zip(variables));
    inner.push((
        &comprehension.accu_var,
        type_of(&comprehension.accu_init, scope)?,
    ));
    let accumulated = type_of(&comprehension.loop_step, &inner)?;
    inner.push((&comprehension.accu_var, accumulated));
    type_of(&comprehension.result, &inner)
}

/// From the type of the last argument to the type of the loop.
type LoopResult = fn(Type) -> Type;

/// The loops that the parser leaves as calls: how many variables each declares, and what it gives.
fn loop_macro(name: &str) -> Option<(usize, LoopResult)> {
    Some(match name {
        "all" | "exists" | "existsOne" | "exists_one" => (2, |_| Type::Bool),
        "transformList" => (2, list),
        "transformMap" => (2, |last| map(Type::Dyn, last)),
        "transformMapEntry" => (2, |last| last),
        "optMap" => (1, optional),
        "optFlatMap" => (1, |last| last),
        _ => return None,
    })
}

fn type_of_call<'a>(call: &'a CallExpr, scope: &Scope<'a>) -> Result<Type> {
    let mut name = call.func_name.clone();
    ensure!(
        !TOO_NEW.contains(&&*name),
        "Kubernetes 1.33 and 1.34 refuse `{name}` in a match condition; do without it, or add \
         `+kb-rs:unlisted` if all your clusters are newer"
    );
    let mut target = call.target.as_deref();
    if let Some(Expr::Ident(library)) = target.map(|target| &target.expr)
        && FUNCTIONS.contains_key(&*format!("{library}.{name}"))
    {
        (name, target) = (format!("{library}.{name}"), None);
    }

    if let (Some((count, result)), Some(range)) = (loop_macro(&name), target) {
        let range = type_of(range, scope)?;
        let names: Vec<_> = call
            .args
            .iter()
            .take(count)
            .filter_map(|each| {
                if let Expr::Ident(name) = &each.expr {
                    Some(name.as_str())
                } else {
                    None
                }
            })
            .collect();
        ensure!(
            names.len() == count && call.args.len() > count,
            "`{name}` has the wrong arguments; give it its variables' names, then an expression"
        );
        let mut inner = scope.clone();
        inner.extend(names.into_iter().zip(loop_variables(&range, count)?));
        let mut bodies = call.args[count..]
            .iter()
            .map(|body| type_of(body, &inner))
            .collect::<Result<Vec<_>>>()?;
        return Ok(result(bodies.swap_remove(bodies.len() - 1)));
    }

    let arguments = target
        .into_iter()
        .chain(&call.args)
        .map(|argument| type_of(argument, scope))
        .collect::<Result<Vec<_>>>()?;
    match (name.as_str(), call.args.last().map(|last| &last.expr)) {
        (operators::OPT_SELECT, Some(Expr::Literal(LiteralValue::String(field)))) => {
            let selected = field_of(&arguments[0], field)?;
            return Ok(if matches!(arguments[0], Type::Optional(_)) {
                selected
            } else {
                optional(selected)
            });
        }
        (
            operators::INDEX | operators::OPT_INDEX,
            Some(
                Expr::List(_)
                | Expr::Map(_)
                | Expr::Literal(LiteralValue::Null | LiteralValue::Bytes(_)),
            ),
        ) => {
            bail!(
                "this CEL uses an index of a type that no list or map accepts; use a string, a \
                 number or a boolean"
            );
        }
        ("matches" | "find", Some(Expr::Literal(LiteralValue::String(pattern)))) => {
            ensure!(
                regex_syntax::parse(pattern).is_ok(),
                "the pattern given to `{name}` is not a regular expression; escape its brackets, \
                 as in `r'\\('`"
            );
        }
        _ if !FUNCTIONS.contains_key(&*name) => match nearest(&name, FUNCTIONS.keys().copied()) {
            Some(near) => {
                bail!("Kubernetes' CEL has no function `{name}`; did you mean `{near}`?")
            }
            None => bail!(
                "Kubernetes' CEL has no function `{name}`; add `+kb-rs:unlisted` if it is \
                     newer than this kb-rs"
            ),
        },
        _ => {}
    }
    result_of(&name, target.is_some(), &arguments).with_context(|| {
        let types: Vec<_> = arguments.iter().map(Type::to_string).collect();
        format!(
            "CEL's `{}` does not take {}; make the types agree, for example with `string()` or \
             `int()`",
            name.replace(['_', '@'], ""),
            types.join(" and ")
        )
    })
}

#[cfg(test)]
mod tests;
