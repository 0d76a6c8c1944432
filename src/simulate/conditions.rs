//! Evaluating match conditions, as far as that can be done without an API server.

mod functions;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use anyhow::Result;
use cel::common::ast::{EntryExpr, Expr, operators};
use cel::{Context, Env, ExecutionError, FunctionContext, IdedExpr, extensions};
use serde_json::Value;

use self::functions::{Failure, MATCHES};
use crate::model::webhook::MatchCondition;

const OBJECTS: [&str; 2] = ["object", "oldObject"];
/// cel's functions that fail on just the arguments that Kubernetes' fail on.
const NETWORK_FUNCTIONS: [&str; 5] = ["ip", "cidr", "ip.isCanonical", "containsIP", "containsCIDR"];

static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut environment = Env::stdlib();
    [
        extensions::strings,
        extensions::sets,
        extensions::lists,
        extensions::network,
        extensions::two_var_comprehensions,
    ]
    .into_iter()
    .try_for_each(|extension| environment.add_extension(extension))
    .expect("cel's own extensions fit together");
    Arc::new(environment)
});

/// A parsed match condition.
pub struct Condition {
    /// Its name in the webhook.
    pub name: String,
    /// Its text.
    pub expression: String,
    parsed: IdedExpr,
}

/// What a condition gives.
#[derive(Debug, PartialEq)]
pub enum Truth {
    /// A boolean.
    Is(bool),
    /// An error that the API server would meet too.
    Error(String),
    /// Only an API server can tell, for this reason.
    Unknown(String),
}

/// The variables of one request.
pub struct Variables {
    context: Context<'static, 'static>,
    /// A function that has declined its arguments in the evaluation under way.
    declined: Arc<Mutex<Option<&'static str>>>,
}

impl Variables {
    /// `object`, `oldObject` and `request`. There is no `authorizer` without a cluster.
    pub fn new(request: &Value, object: &Value, old_object: &Value) -> Self {
        let mut context = Context::with_env(ENVIRONMENT.clone());
        for (name, object) in OBJECTS.into_iter().zip([object, old_object]) {
            let fields = to_cel_map(object.as_object().into_iter().flatten());
            let object = if object.is_null() {
                cel::Value::Null
            } else {
                fields.clone()
            };
            context.add_variable_from_value(name, object);
            context.add_variable_from_value(fields_of(name), fields);
        }
        let fields = request.as_object().into_iter().flatten();
        let rest = fields.filter(|(name, _)| !OBJECTS.contains(&name.as_str()));
        context.add_variable_from_value("request", to_cel_map(rest));
        let declined = Arc::<Mutex<_>>::default();
        for &name in functions::NAMES {
            let declined = declined.clone();
            let function = move |call: &FunctionContext<'_, '_>| {
                let arguments = call.this.iter().chain(&call.args);
                let values = arguments.map(|value| cel::Value::try_from(value.as_ref()));
                let values = values
                    .collect::<Result<Vec<_>, _>>()
                    .or(Err(Failure::Declined));
                let result = values.and_then(|values| functions::call(name, &values));
                if let Err(Failure::Declined) = result {
                    *declined.lock().expect("nothing panics with it") = Some(name);
                }
                result.map_err(|_| ExecutionError::function_error(name, "no value"))
            };
            context
                .add_function(name, function)
                .expect("cel lacks these functions");
        }
        Self { context, declined }
    }
}

/// The variable that holds an object's fields, and is empty where the object is null.
fn fields_of(object: &str) -> String {
    format!("{object}'s fields")
}

/// Makes `node` take fields from [`fields_of`] each object. To Kubernetes, null has no fields, so
/// that `has(oldObject.spec)` is false in a creation; to cel, asking is an error. Also makes it
/// call [`MATCHES`].
fn adapt(node: &mut IdedExpr, is_selected_from: bool) {
    match &mut node.expr {
        Expr::Ident(name) if is_selected_from && OBJECTS.contains(&name.as_str()) => {
            *name = fields_of(name);
        }
        Expr::Select(select) => adapt(&mut select.operand, true),
        Expr::List(list) => list.elements.iter_mut().for_each(|item| adapt(item, false)),
        Expr::Map(map) => {
            for entry in &mut map.entries {
                if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                    adapt(&mut entry.key, false);
                    adapt(&mut entry.value, false);
                }
            }
        }
        Expr::Call(call) => {
            if call.func_name == "matches" {
                call.func_name = MATCHES.into();
            }
            let selects = [
                operators::OPT_SELECT,
                operators::OPT_INDEX,
                operators::INDEX,
            ]
            .contains(&call.func_name.as_str());
            for (index, operand) in call
                .target
                .as_deref_mut()
                .into_iter()
                .chain(&mut call.args)
                .enumerate()
            {
                adapt(operand, selects && index == 0);
            }
        }
        Expr::Comprehension(each) => {
            adapt(&mut each.iter_range, false);
            adapt(&mut each.accu_init, false);
            let mut names = [&each.iter_var, &each.accu_var]
                .into_iter()
                .chain(&each.iter_var2);
            if !names.any(|name| OBJECTS.contains(&name.as_str())) {
                adapt(&mut each.loop_step, false);
                adapt(&mut each.result, false);
            }
        }
        _ => {}
    }
}

/// cel's own conversion makes whole numbers unsigned, which Kubernetes' are not.
fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(value) => cel::Value::Bool(*value),
        Value::Number(number) => number.as_i64().map_or_else(
            || cel::Value::Float(number.as_f64().unwrap_or(f64::NAN)),
            cel::Value::Int,
        ),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Object(fields) => to_cel_map(fields.iter()),
    }
}

fn to_cel_map<'a>(fields: impl Iterator<Item = (&'a String, &'a Value)>) -> cel::Value {
    let entries = fields.map(|(name, value)| (name.as_str(), to_cel(value)));
    entries.collect::<HashMap<_, _>>().into()
}

impl Condition {
    /// Parses `condition`.
    pub fn new(condition: &MatchCondition) -> Result<Self> {
        let mut parsed = ENVIRONMENT.parser().parse(&condition.expression)?;
        adapt(&mut parsed, false);
        Ok(Self {
            name: condition.name.clone(),
            expression: condition.expression.clone(),
            parsed,
        })
    }

    /// Evaluates the condition. No message quotes a value, which may be a Secret's.
    pub fn evaluate(&self, variables: &Variables) -> Truth {
        let result = variables.context.resolve(&self.parsed);
        let declined = variables
            .declined
            .lock()
            .expect("nothing panics with it")
            .take();
        let error = match result {
            Ok(cel::Value::Bool(truth)) => return Truth::Is(truth),
            Ok(_) => return Truth::Error("it does not give a boolean".into()),
            Err(error) => error,
        };
        // `||` and `&&` absorb errors, so the part that is missing here might have hidden this one.
        if let Some(name) = self.unavailable_name() {
            return Truth::Unknown(format!("only an API server can evaluate `{name}`"));
        }
        if let Some(name) = declined {
            let name = if name == MATCHES { "matches" } else { name };
            return Truth::Unknown(format!(
                "only an API server can evaluate `{name}()` for this value"
            ));
        }
        match error {
            ExecutionError::FunctionError { function, .. }
                if functions::NAMES
                    .iter()
                    .chain(&NETWORK_FUNCTIONS)
                    .any(|name| *name == function) =>
            {
                Truth::Error(format!("`{function}()` cannot take this value"))
            }
            ExecutionError::NoSuchKey(key) => Truth::Error(format!("no such key: {key}")),
            ExecutionError::IndexOutOfBounds(_) => Truth::Error("index out of bounds".into()),
            ExecutionError::DivisionByZero(_) | ExecutionError::RemainderByZero(_) => {
                Truth::Error("division by zero".into())
            }
            ExecutionError::NoSuchOverload(overload) => Truth::Unknown(overload.to_string()),
            _ => Truth::Unknown("kb-rs cannot evaluate it for this object".into()),
        }
    }

    fn unavailable_name(&self) -> Option<String> {
        let references = self.parsed.references();
        if references.has_variable("authorizer") {
            return Some("authorizer".into());
        }
        let functions = references.functions().into_iter();
        let missing = functions.filter(|name| {
            // A call such as `ip.isCanonical()` is listed without its library.
            let mut libraries = ["", "ip.", "lists.", "optional.", "sets.", "strings."].iter();
            name.starts_with(char::is_alphabetic)
                && !functions::NAMES.contains(name)
                && libraries
                    .all(|library| ENVIRONMENT.function(&format!("{library}{name}")).is_none())
        });
        missing.min().map(|name| format!("{name}()"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn evaluate(expression: &str) -> Truth {
        let request = json!({"operation": "CREATE"});
        let object = json!({
            "metadata": {"name": "Web", "labels": {"a": "b"}},
            "spec": {"replicas": 2, "cpu": "1"},
        });
        let condition = MatchCondition {
            name: "test".into(),
            expression: expression.into(),
        };
        let condition = Condition::new(&condition).unwrap();
        condition.evaluate(&Variables::new(&request, &object, &Value::Null))
    }

    #[test]
    fn evaluates_what_kubernetes_offers() {
        for expression in [
            "object.spec.replicas + 1 == 3",
            "object.metadata.name.lowerAscii() == 'web'",
            "object.metadata.?labels[?'c'].orValue('none') == 'none'",
            "sets.contains(['a', 'b'], ['a'])",
            "object.metadata.labels.all(key, key.matches('^a'))",
            "oldObject == null && !has(request.namespace)",
            "!has(oldObject.metadata) && oldObject.?metadata.?name.orValue('') == ''",
            "[{'a': 1}].all(object, object.a == 1)",
            "request.operation == 'CREATE' || authorizer.path('/').check('get').allowed()",
        ] {
            assert_eq!(evaluate(expression), Truth::Is(true), "{expression}");
        }
    }

    #[test]
    fn a_missing_field_is_an_error() {
        for (expression, key) in [
            ("object.spec.paused == true", "paused"),
            ("oldObject.metadata.name == 'a'", "metadata"),
        ] {
            let error = Truth::Error(format!("no such key: {key}"));
            assert_eq!(evaluate(expression), error, "{expression}");
        }
    }

    #[test]
    fn names_what_only_an_api_server_has() {
        for (expression, name) in [
            ("format.named(object.spec.cpu).hasValue()", "named()"),
            (
                "object.spec.paused == true || authorizer.path('/').check('get').allowed()",
                "authorizer",
            ),
        ] {
            let reason = format!("only an API server can evaluate `{name}`");
            assert_eq!(evaluate(expression), Truth::Unknown(reason));
        }
    }
}
