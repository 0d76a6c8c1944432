//! CEL's types, and choosing among the overloads of a function.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

/// A type such as `int` or `map<string,dyn>`. A capital letter stands for any type.
#[derive(Clone, Debug, PartialEq)]
pub struct Type {
    pub name: &'static str,
    pub parameters: Vec<Type>,
}

type Bindings = BTreeMap<&'static str, Type>;

/// The item type of an empty list or map, which its use then decides.
pub const UNDECIDED: &str = "_";

impl Type {
    pub fn new<const N: usize>(name: &'static str, parameters: [Self; N]) -> Self {
        Self {
            name,
            parameters: parameters.into(),
        }
    }

    pub fn plain(name: &'static str) -> Self {
        Self::new(name, [])
    }

    fn parse(text: &'static str) -> Self {
        match text.strip_suffix('>').and_then(|text| text.split_once('<')) {
            Some((name @ "map", inner)) => Self {
                name,
                parameters: inner.splitn(2, ',').map(Self::parse).collect(),
            },
            Some((name, inner)) => Self::new(name, [Self::parse(inner)]),
            None => Self::plain(text),
        }
    }

    fn is_variable(&self) -> bool {
        self.name.starts_with(char::is_uppercase)
    }

    fn is_nullable(&self) -> bool {
        ![
            "bool", "int", "uint", "double", "string", "bytes", "list", "map", "type",
        ]
        .contains(&self.name)
    }

    /// The type that holds both, if there is one short of guessing.
    pub fn join(&self, other: &Self) -> Option<Self> {
        match (self.name, other.name) {
            ("dyn", _) | (_, UNDECIDED) => Some(self.clone()),
            (_, "dyn") | (UNDECIDED, _) => Some(other.clone()),
            (_, "null") if self.is_nullable() => Some(self.clone()),
            ("null", _) if other.is_nullable() => Some(other.clone()),
            (name, theirs) if name == theirs => {
                let parameters = self
                    .parameters
                    .iter()
                    .zip(&other.parameters)
                    .map(|(ours, theirs)| ours.join(theirs));
                Some(Self {
                    name,
                    parameters: parameters.collect::<Option<_>>()?,
                })
            }
            _ => None,
        }
    }

    /// Whether this parameter takes `argument`, noting what its variables then stand for.
    fn takes(&self, argument: &Self, bindings: &mut Bindings) -> bool {
        if self.is_variable() {
            let joined = bindings
                .get(self.name)
                .map_or(Some(argument.clone()), |bound| bound.join(argument));
            return joined
                .map(|joined| bindings.insert(self.name, joined))
                .is_some();
        }
        let mut parameters = self.parameters.iter().zip(&argument.parameters);
        self.name == "dyn"
            || ["dyn", UNDECIDED].contains(&argument.name)
            || (self.name == argument.name
                && parameters.all(|(ours, theirs)| ours.takes(theirs, bindings)))
    }

    fn fill(&self, bindings: &Bindings) -> Self {
        if self.is_variable() {
            return bindings
                .get(self.name)
                .cloned()
                .unwrap_or(Self::plain(UNDECIDED));
        }
        Self {
            name: self.name,
            parameters: self
                .parameters
                .iter()
                .map(|each| each.fill(bindings))
                .collect(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters: Vec<_> = self.parameters.iter().map(Self::to_string).collect();
        if parameters.is_empty() {
            formatter.write_str(self.name)
        } else {
            write!(formatter, "{}<{}>", self.name, parameters.join(", "))
        }
    }
}

/// One way to call a function.
#[derive(Clone)]
pub struct Overload {
    /// Whether the first parameter is written before the function's name.
    is_method: bool,
    pub parameters: Vec<Type>,
    result: Type,
}

/// The overloads of each function, operator and field.
pub static DECLARATIONS: LazyLock<BTreeMap<&'static str, Vec<Overload>>> = LazyLock::new(|| {
    let mut declarations = BTreeMap::<_, Vec<_>>::new();
    for (names, overloads) in include_str!("declarations.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| line.split_once(" : "))
    {
        for (parameters, result) in overloads
            .split(" | ")
            .filter_map(|overload| overload.split_once("-> "))
        {
            let types = parameters
                .split_whitespace()
                .filter(|word| *word != ".")
                .map(Type::parse)
                .collect();
            let overload = Overload {
                is_method: parameters.contains(" ."),
                parameters: types,
                result: Type::parse(result),
            };
            names
                .split(' ')
                .for_each(|name| declarations.entry(name).or_default().push(overload.clone()));
        }
    }
    declarations
});

/// What calling `name` gives, if it takes these arguments. Overloads that disagree give `dyn`.
pub fn result_of(name: &str, is_method: bool, arguments: &[Type]) -> Option<Type> {
    let candidates = DECLARATIONS.get(name)?.iter().filter(|overload| {
        overload.is_method == is_method && overload.parameters.len() == arguments.len()
    });
    let results = candidates.filter_map(|overload| {
        let mut bindings = Bindings::new();
        let fits = overload
            .parameters
            .iter()
            .zip(arguments)
            .all(|(parameter, argument)| parameter.takes(argument, &mut bindings));
        fits.then(|| overload.result.fill(&bindings))
    });
    results.reduce(|one, other| {
        if one == other {
            one
        } else {
            Type::plain("dyn")
        }
    })
}
