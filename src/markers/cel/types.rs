//! CEL's types, and whether an overload takes them.

use std::fmt;
use std::mem::discriminant;

/// The type of an expression or a parameter.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// Known only when the condition runs.
    Dyn,
    /// The item type of an empty list or map, which its use then decides.
    Undecided,
    /// In an overload: any one type.
    A,
    /// In an overload: any second type.
    B,
    List(Box<Type>),
    Map(Box<Type>, Box<Type>),
    Optional(Box<Type>),
    /// The type of `int`, and of what `type()` gives.
    Meta,
    Null,
    Bool,
    Int,
    Uint,
    Double,
    String,
    Bytes,
    Timestamp,
    Duration,
    // Kubernetes adds the rest.
    Url,
    Quantity,
    Semver,
    Ip,
    Cidr,
    Format,
    Authorizer,
    PathCheck,
    GroupCheck,
    ResourceCheck,
    Decision,
    Request,
    GroupVersionKind,
    GroupVersionResource,
    UserInfo,
}

pub fn list(item: Type) -> Type {
    Type::List(item.into())
}

pub fn map(key: Type, value: Type) -> Type {
    Type::Map(key.into(), value.into())
}

pub fn optional(inner: Type) -> Type {
    Type::Optional(inner.into())
}

/// What [`Type::A`] and [`Type::B`] stand for in one call.
struct Bindings {
    a: Type,
    b: Type,
}

impl Type {
    fn is_nullable(&self) -> bool {
        use Type::*;
        !matches!(
            self,
            Bool | Int | Uint | Double | String | Bytes | List(_) | Map(..) | Meta
        )
    }

    /// Whether the two are the same but for the types of their items.
    pub fn is_like(&self, other: &Self) -> bool {
        discriminant(self) == discriminant(other)
    }

    /// The type that holds both, if there is one short of guessing.
    pub fn join(&self, other: &Self) -> Option<Self> {
        Some(match (self, other) {
            (Self::Dyn, _) | (_, Self::Undecided) => self.clone(),
            (_, Self::Dyn) | (Self::Undecided, _) => other.clone(),
            (_, Self::Null) if self.is_nullable() => self.clone(),
            (Self::Null, _) if other.is_nullable() => other.clone(),
            (Self::List(ours), Self::List(theirs)) => list(ours.join(theirs)?),
            (Self::Optional(ours), Self::Optional(theirs)) => optional(ours.join(theirs)?),
            (Self::Map(key, value), Self::Map(their_key, their_value)) => {
                map(key.join(their_key)?, value.join(their_value)?)
            }
            _ if self == other => self.clone(),
            _ => return None,
        })
    }

    /// Whether this parameter takes `argument`, noting what its variables then stand for.
    fn takes(&self, argument: &Self, bindings: &mut Bindings) -> bool {
        let bind = |bound: &mut Self| bound.join(argument).map(|both| *bound = both).is_some();
        match (self, argument) {
            (Self::A, _) => bind(&mut bindings.a),
            (Self::B, _) => bind(&mut bindings.b),
            (Self::Dyn, _) | (_, Self::Dyn | Self::Undecided) => true,
            (Self::List(ours), Self::List(theirs))
            | (Self::Optional(ours), Self::Optional(theirs)) => ours.takes(theirs, bindings),
            (Self::Map(key, value), Self::Map(their_key, their_value)) => {
                key.takes(their_key, bindings) && value.takes(their_value, bindings)
            }
            _ => self == argument,
        }
    }

    fn fill(&self, bindings: &Bindings) -> Self {
        match self {
            Self::A => bindings.a.clone(),
            Self::B => bindings.b.clone(),
            Self::List(item) => list(item.fill(bindings)),
            Self::Optional(inner) => optional(inner.fill(bindings)),
            Self::Map(key, value) => map(key.fill(bindings), value.fill(bindings)),
            _ => self.clone(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Undecided => formatter.write_str("_"),
            Self::Meta => formatter.write_str("type"),
            Self::List(item) => write!(formatter, "list<{item}>"),
            Self::Optional(inner) => write!(formatter, "optional<{inner}>"),
            Self::Map(key, value) => write!(formatter, "map<{key}, {value}>"),
            _ => heck::AsLowerCamelCase(format!("{self:?}")).fmt(formatter),
        }
    }
}

/// One way to call a function.
#[derive(Clone)]
pub struct Overload {
    /// What is written before a method's name.
    pub receiver: Option<Type>,
    pub parameters: Vec<Type>,
    pub result: Type,
}

impl Overload {
    /// What it gives for `arguments`, which start with the receiver, if it takes them.
    pub fn result_for(&self, arguments: &[Type]) -> Option<Type> {
        let mut bindings = Bindings {
            a: Type::Undecided,
            b: Type::Undecided,
        };
        let parameters = self.receiver.iter().chain(&self.parameters);
        let fits = parameters.clone().count() == arguments.len()
            && (parameters.zip(arguments)).all(|(ours, theirs)| ours.takes(theirs, &mut bindings));
        fits.then(|| self.result.fill(&bindings))
    }
}
