//! Evaluating match conditions, as far as that can be done without Kubernetes' own CEL libraries.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use cel::common::ast::{Expr, operators};
use cel::{Context, Env, ExecutionError, IdedExpr, extensions};
use serde_json::Value;

use crate::markers::parse_cel;
use crate::model::webhook::MatchCondition;

const OBJECTS: [&str; 2] = ["object", "oldObject"];

static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut environment = Env::stdlib();
    [
        extensions::strings,
        extensions::sets,
        extensions::lists,
        extensions::network,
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
pub struct Variables(Context<'static, 'static>);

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
        Self(context)
    }
}

/// The variable that holds an object's fields, and is empty where the object is null.
fn fields_of(object: &str) -> String {
    format!("{object}'s fields")
}

/// Makes `node` take fields from [`fields_of`] each object. To Kubernetes, null has no fields, so
/// that `has(oldObject.spec)` is false in a creation; to cel, asking is an error.
fn select_from_fields(node: &mut IdedExpr, is_selected_from: bool) {
    match &mut node.expr {
        Expr::Ident(name) if is_selected_from && OBJECTS.contains(&name.as_str()) => {
            *name = fields_of(name);
        }
        Expr::Select(select) => select_from_fields(&mut select.operand, true),
        Expr::Call(call) => {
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
                select_from_fields(operand, selects && index == 0);
            }
        }
        Expr::Comprehension(each) => {
            select_from_fields(&mut each.iter_range, false);
            if !OBJECTS.contains(&each.iter_var.as_str()) {
                select_from_fields(&mut each.loop_step, false);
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
        let mut parsed = parse_cel(&condition.expression)?;
        select_from_fields(&mut parsed, false);
        Ok(Self {
            name: condition.name.clone(),
            expression: condition.expression.clone(),
            parsed,
        })
    }

    /// Evaluates the condition. No message quotes a value, which may be a Secret's.
    pub fn evaluate(&self, variables: &Variables) -> Truth {
        let error = match variables.0.resolve(&self.parsed) {
            Ok(cel::Value::Bool(truth)) => return Truth::Is(truth),
            Ok(_) => return Truth::Error("it does not give a boolean".into()),
            Err(error) => error,
        };
        // `||` and `&&` absorb errors, so the part that is missing here might have hidden this one.
        if let Some(name) = self.unavailable_name() {
            return Truth::Unknown(format!("only an API server can evaluate `{name}`"));
        }
        match error {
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
            name.starts_with(char::is_alphabetic) && ENVIRONMENT.function(name).is_none()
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
            ("isQuantity(object.spec.cpu)", "isQuantity()"),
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
