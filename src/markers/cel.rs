//! Checking a match condition as the API server's compiler does: syntax, names and types.
//!
//! Types are followed only as far as they are plain. What passes through Kubernetes' own
//! libraries is [`Type::Opaque`], and is taken on trust.

use anyhow::{Result, anyhow, bail, ensure};
use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, operators as op};

use crate::model::suggest::{choose, nearest};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Type {
    Bool,
    Int,
    Double,
    String,
    Null,
    List,
    Map,
    /// Declared as anything, as `object` is. The API server will not take this for a boolean.
    Dyn,
    /// Has a type, which this checker does not follow.
    Opaque,
    Record(&'static [(&'static str, Type)]),
}

use Type::{Bool, Dyn, Opaque};

const KIND: Type = Type::Record(&[
    ("group", Type::String),
    ("version", Type::String),
    ("kind", Type::String),
]);
const RESOURCE: Type = Type::Record(&[
    ("group", Type::String),
    ("version", Type::String),
    ("resource", Type::String),
]);
const USER: Type = Type::Record(&[
    ("username", Type::String),
    ("uid", Type::String),
    ("groups", Type::List),
    ("extra", Type::Map),
]);

#[rustfmt::skip]
const REQUEST: Type = Type::Record(&[
    ("kind", KIND), ("resource", RESOURCE), ("subResource", Type::String), ("requestKind", KIND),
    ("requestResource", RESOURCE), ("requestSubResource", Type::String), ("name", Type::String),
    ("namespace", Type::String), ("operation", Type::String), ("userInfo", USER), ("dryRun", Bool),
    ("options", Dyn),
]);

const VARIABLES: [(&str, Type); 4] = [
    ("object", Dyn),
    ("oldObject", Dyn),
    ("request", REQUEST),
    ("authorizer", Opaque),
];

/// Words that stand alone without being variables: types, and the prefixes of libraries.
const GLOBALS: &str = "bool bytes double int list map null_type string type uint format ip net optional sets strings lists";

/// Macros whose leading arguments declare variables, where the parser leaves them as calls.
const BINDERS: &str = "all exists existsOne exists_one optMap optFlatMap sortBy transformList transformMap transformMapEntry";

/// The functions that Kubernetes declares, by what they give.
#[rustfmt::skip]
const FUNCTIONS: &[(Type, &str)] = &[
    (Bool, "all allowed bool contains containsCIDR containsIP endsWith equivalent errored exists \
            existsOne exists_one hasValue intersects isCIDR isCanonical isGlobalUnicast \
            isGreaterThan isIP isInteger isLessThan isLinkLocalMulticast isLinkLocalUnicast \
            isLoopback isQuantity isSemver isSorted isURL isUnspecified matches startsWith"),
    (Type::Int, "asInteger compareTo family getDate getDayOfMonth getDayOfWeek getDayOfYear \
            getFullYear getHours getMilliseconds getMinutes getMonth getSeconds indexOf int \
            lastIndexOf major minor patch prefixLength sign size"),
    (Type::Double, "asApproximateFloat double"),
    (Type::String, "charAt error find format getEscapedPath getHost getHostname getPort getScheme \
            join lowerAscii quote reason replace string substring trim upperAscii"),
    (Type::List, "distinct findAll flatten range slice sort sortBy split transformList"),
    (Type::Map, "getQuery transformMap transformMapEntry"),
    (Dyn, "dyn"),
    (Opaque, "add byte bytes check cidr date datetime dns1035Label dns1035LabelPrefix dns1123Label \
            dns1123LabelPrefix dns1123Subdomain dns1123SubdomainPrefix duration fieldSelector first \
            group ip labelSelector labelValue last masked max min name named namespace none of \
            ofNonZeroValue optFlatMap optMap or orValue path qualifiedName quantity resource \
            reverse semver serviceAccount sub subresource sum timestamp type uint unwrap unwrapOpt \
            uri url uuid validate value"),
];

/// Parses `expression` with the syntax that Kubernetes enables.
pub fn parse(expression: &str) -> Result<IdedExpr> {
    cel::parser::Parser::new().enable_optional_syntax(true).parse(expression).map_err(|errors| {
        let (column, reason) = errors.errors.first().map_or((0, ""), |error| (error.pos.1, &error.msg));
        let reason = reason.split(" expecting").next().unwrap_or(reason);
        anyhow!("this is not valid CEL, at character {column}: {reason}; compare with `==`, join with `&&` and `||`, and quote strings")
    })
}

/// Refuses an expression that does not compile to a boolean.
pub fn check(expression: &str) -> Result<()> {
    match type_of(&parse(expression)?, &VARIABLES)? {
        Bool | Opaque => Ok(()),
        Dyn => bail!(
            "the API server cannot tell that this CEL gives a boolean; compare it, as in `… == true`"
        ),
        other => bail!(
            "this CEL gives {}, and a condition must give a boolean; compare it with something",
            other.name()
        ),
    }
}

impl Type {
    fn name(self) -> &'static str {
        match self {
            Bool => "a boolean",
            Self::Int => "an integer",
            Self::Double => "a decimal number",
            Self::String => "a string",
            Self::Null => "null",
            Self::List => "a list",
            Self::Map => "a map",
            Dyn | Opaque | Self::Record(_) => "an object",
        }
    }

    fn is_open(self) -> bool {
        matches!(self, Dyn | Opaque)
    }

    fn fits(self, other: Self) -> bool {
        self == other
            || self.is_open()
            || other.is_open()
            || matches!(
                (self, other),
                (Self::Null, Self::Record(_)) | (Self::Record(_), Self::Null)
            )
    }

    fn expect(self, wanted: Self) -> Result<()> {
        ensure!(
            self.fits(wanted),
            "this CEL has {} where it needs {}; make the two types agree",
            self.name(),
            wanted.name()
        );
        Ok(())
    }

    /// What taking a field or an item gives, when the type does not say.
    fn part(self) -> Self {
        if self == Dyn { Dyn } else { Opaque }
    }
}

fn listed(words: &str, word: &str) -> bool {
    words.split(' ').any(|each| each == word)
}

fn type_of(node: &IdedExpr, scope: &[(&str, Type)]) -> Result<Type> {
    Ok(match &node.expr {
        Expr::Literal(LiteralValue::Boolean(_)) => Bool,
        Expr::Literal(LiteralValue::Int(_)) => Type::Int,
        Expr::Literal(LiteralValue::Double(_)) => Type::Double,
        Expr::Literal(LiteralValue::String(_)) => Type::String,
        Expr::Literal(LiteralValue::Null) => Type::Null,
        Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => Opaque,
        Expr::Ident(name) => match scope.iter().rfind(|(declared, _)| declared == name) {
            Some((_, declared)) => *declared,
            None if listed(GLOBALS, name) => Opaque,
            None => bail!(
                "a match condition has no variable `{name}`; {}",
                choose(name, VARIABLES.map(|(name, _)| name))
            ),
        },
        Expr::Select(select) => {
            let field = &select.field;
            let selected = match type_of(&select.operand, scope)? {
                Type::Record(fields) => match fields.iter().find(|(name, _)| name == field) {
                    Some((_, declared)) => *declared,
                    None => bail!(
                        "this part of the request has no field `{field}`; {}",
                        choose(field, fields.iter().map(|(name, _)| *name))
                    ),
                },
                operand @ (Dyn | Opaque | Type::Map) => operand.part(),
                other => bail!(
                    "{} has no field `{field}`; remove it, or call it as `{field}()`",
                    other.name()
                ),
            };
            if select.test { Bool } else { selected }
        }
        Expr::List(list) => alike(list.elements.iter(), scope).map(|()| Type::List)?,
        Expr::Map(map) => {
            let entries = map.entries.iter().filter_map(|entry| {
                if let EntryExpr::MapEntry(entry) = &entry.expr {
                    Some(entry)
                } else {
                    None
                }
            });
            alike(entries.clone().map(|entry| &entry.key), scope)?;
            alike(entries.map(|entry| &entry.value), scope).map(|()| Type::Map)?
        }
        Expr::Comprehension(each) => {
            let range = type_of(&each.iter_range, scope)?;
            ensure!(
                range.is_open() || matches!(range, Type::List | Type::Map),
                "this CEL loops over {}; loop over a list or a map",
                range.name()
            );
            let mut inner = scope.to_vec();
            inner.extend([
                (&*each.iter_var, range.part()),
                (&*each.accu_var, type_of(&each.accu_init, scope)?),
            ]);
            inner.extend(each.iter_var2.as_deref().map(|name| (name, range.part())));
            type_of(&each.loop_step, &inner)?;
            type_of(&each.result, &inner)?
        }
        Expr::Call(call)
            if call
                .func_name
                .starts_with(|first: char| first.is_alphabetic()) =>
        {
            type_of_function(call, scope)?
        }
        Expr::Call(call) => type_of_operator(call, scope)?,
    })
}

/// Kubernetes refuses a literal list or map of mixed types.
fn alike<'a>(items: impl Iterator<Item = &'a IdedExpr>, scope: &[(&str, Type)]) -> Result<()> {
    let mut types = items
        .map(|item| type_of(item, scope))
        .collect::<Result<Vec<_>>>()?;
    types.retain(|each| *each != Opaque);
    ensure!(
        types.windows(2).all(|pair| pair[0] == pair[1]),
        "this CEL has a list or map of mixed types; wrap every item in `dyn()`"
    );
    Ok(())
}

fn type_of_function(call: &CallExpr, scope: &[(&str, Type)]) -> Result<Type> {
    let name = call.func_name.as_str();
    let Some((result, _)) = FUNCTIONS.iter().find(|(_, names)| listed(names, name)) else {
        let near = nearest(
            name,
            FUNCTIONS.iter().flat_map(|(_, names)| names.split(' ')),
        );
        bail!(
            "Kubernetes' CEL has no function `{name}`; {}",
            near.map_or("see its CEL reference".to_owned(), |near| format!(
                "did you mean `{near}`?"
            ))
        );
    };
    let target = call
        .target
        .as_ref()
        .map(|target| type_of(target, scope))
        .transpose()?;
    let mut scope = scope.to_vec();
    let mut arguments = Vec::new();
    for (index, argument) in call.args.iter().enumerate() {
        match &argument.expr {
            Expr::Ident(variable) if listed(BINDERS, name) && index + 1 < call.args.len() => {
                scope.push((variable, Opaque))
            }
            _ => arguments.push(type_of(argument, &scope)?),
        }
    }
    let operands: Vec<_> = target.into_iter().chain(arguments).collect();
    let is_library_call = call.target.as_ref().is_some_and(
        |target| matches!(&target.expr, Expr::Ident(prefix) if listed(GLOBALS, prefix)),
    );
    if listed("startsWith endsWith contains matches", name) && !is_library_call {
        ensure!(
            operands.len() == 2 && (target.is_some() || name == "matches"),
            "`{name}` takes one argument; write `text.{name}('…')`"
        );
        operands
            .iter()
            .try_for_each(|operand| operand.expect(Type::String))?;
    }
    if let Some(Expr::Literal(LiteralValue::String(pattern))) = call
        .args
        .last()
        .map(|last| &last.expr)
        .filter(|_| name == "matches")
    {
        ensure!(
            regex_syntax::parse(pattern).is_ok(),
            "the pattern given to `matches` is not a regular expression; escape its brackets, as in `r'\\('`"
        );
    }
    Ok(if listed("orValue value", name) && target == Some(Dyn) {
        Dyn
    } else {
        *result
    })
}

fn type_of_operator(call: &CallExpr, scope: &[(&str, Type)]) -> Result<Type> {
    let operands = call
        .args
        .iter()
        .map(|operand| type_of(operand, scope))
        .collect::<Result<Vec<_>>>()?;
    let is_number = |operand: &Type| matches!(operand, Type::Int | Type::Double);
    Ok(match (call.func_name.as_str(), &operands[..]) {
        (op::LOGICAL_AND | op::LOGICAL_OR | op::LOGICAL_NOT, _) => operands
            .iter()
            .try_for_each(|operand| operand.expect(Bool))
            .map(|()| Bool)?,
        (op::LESS | op::LESS_EQUALS | op::GREATER | op::GREATER_EQUALS, _)
            if operands.iter().all(is_number) =>
        {
            Bool
        }
        (op::LESS | op::LESS_EQUALS | op::GREATER | op::GREATER_EQUALS, [left, right]) => {
            let unordered = operands.iter().find(|operand| {
                matches!(
                    operand,
                    Type::Null | Type::List | Type::Map | Type::Record(_)
                )
            });
            unordered.map_or(Ok(()), |operand| {
                Err(anyhow!(
                    "this CEL puts {} in order; compare numbers or strings",
                    operand.name()
                ))
            })?;
            right.expect(*left).map(|()| Bool)?
        }
        (op::EQUALS | op::NOT_EQUALS, [left, right]) => right.expect(*left).map(|()| Bool)?,
        (op::IN, [item, container]) => {
            if let Expr::List(list) = &call.args[1].expr {
                list.elements
                    .iter()
                    .try_for_each(|element| type_of(element, scope)?.expect(*item))?;
            }
            if *container == Type::Map {
                Bool
            } else {
                container.expect(Type::List).map(|()| Bool)?
            }
        }
        (op::CONDITIONAL, [condition, then, otherwise]) => {
            condition.expect(Bool).and(otherwise.expect(*then))?;
            if *otherwise == Dyn || *then == Opaque {
                *otherwise
            } else {
                *then
            }
        }
        (op::ADD | op::SUBSTRACT | op::MULTIPLY | op::DIVIDE | op::MODULO, [left, right]) => {
            right.expect(*left)?;
            if left.is_open() && *right != Opaque {
                *right
            } else {
                *left
            }
        }
        (op::NEGATE, [operand]) => *operand,
        (_, operands) => operands.first().map_or(Opaque, |operand| operand.part()),
    })
}
