//! Kubernetes' Go types as JSON sees them, from the table that `make wire-types` derives.

use std::collections::HashMap;
use std::sync::LazyLock;

pub static TABLE: LazyLock<Table> = LazyLock::new(|| Table::read(include_str!("wire_types.txt")));

pub struct Table {
    kinds: HashMap<(&'static str, &'static str), usize>,
    indexes: HashMap<&'static str, usize>,
    structs: Vec<Struct>,
}

/// A Go struct, with the fields of those that it embeds.
pub struct Struct {
    pub fields: Vec<Field>,
}

pub struct Field {
    pub name: &'static str,
    pub omit: Omit,
    pub wire_type: WireType,
}

/// When Go leaves a field out.
#[derive(Clone, Copy, PartialEq)]
pub enum Omit {
    Never,
    Empty,
    Zero,
}

pub enum WireType {
    String,
    Bool,
    Int32,
    Int64,
    Float,
    Bytes,
    Quantity,
    IntOrString,
    Time,
    MicroTime,
    Any,
    SchemaOrSchemas,
    SchemaOrBool,
    SchemaOrStrings,
    Pointer(Box<WireType>),
    List(Box<WireType>),
    Map(Box<WireType>),
    Struct(usize),
}

impl Table {
    fn read(text: &'static str) -> Self {
        let rows = |start| {
            let rows = text.lines().filter_map(move |it| it.strip_prefix(start));
            rows.map(|row: &'static str| row.split(' '))
        };
        let indexes: HashMap<_, _> = (rows("struct ").filter_map(|mut words| words.next()))
            .zip(0..)
            .collect();
        let structs = rows("struct ").map(|words| Struct {
            fields: words.skip(1).map(|it| read_field(it, &indexes)).collect(),
        });
        let kinds = rows("kind ")
            .filter_map(|mut words| Some(((words.next()?, words.next()?), indexes[words.next()?])));
        Self {
            structs: structs.collect(),
            kinds: kinds.collect(),
            indexes,
        }
    }

    pub fn kind(&self, api_version: &str, kind: &str) -> Option<&Struct> {
        Some(self.at(*self.kinds.get(&(api_version, kind))?))
    }

    pub fn at(&self, index: usize) -> &Struct {
        &self.structs[index]
    }

    pub fn object_meta(&self) -> &Struct {
        self.at(self.indexes["meta/v1.ObjectMeta"])
    }

    /// A schema within a CRD.
    pub fn schema(&self) -> WireType {
        WireType::Struct(self.indexes["apiextensions/v1.JSONSchemaProps"])
    }
}

fn read_field(word: &'static str, indexes: &HashMap<&str, usize>) -> Field {
    let (name, wire_type) = word.split_once(':').expect("each field has a type");
    Field {
        name: name.trim_end_matches(['?', '!']),
        omit: match name.as_bytes().last() {
            Some(b'?') => Omit::Empty,
            Some(b'!') => Omit::Zero,
            _ => Omit::Never,
        },
        wire_type: read_type(wire_type, indexes),
    }
}

fn read_type(word: &str, indexes: &HashMap<&str, usize>) -> WireType {
    let after = |prefix| Some(Box::new(read_type(word.strip_prefix(prefix)?, indexes)));
    match word {
        "string" => WireType::String,
        "bool" => WireType::Bool,
        "int32" => WireType::Int32,
        "int64" => WireType::Int64,
        "float64" => WireType::Float,
        "bytes" => WireType::Bytes,
        "quantity" => WireType::Quantity,
        "int-or-string" => WireType::IntOrString,
        "time" => WireType::Time,
        "micro-time" => WireType::MicroTime,
        "any" => WireType::Any,
        "schema-or-schemas" => WireType::SchemaOrSchemas,
        "schema-or-bool" => WireType::SchemaOrBool,
        "schema-or-strings" => WireType::SchemaOrStrings,
        _ => (after("*").map(WireType::Pointer))
            .or_else(|| after("[]").map(WireType::List))
            .or_else(|| after("{}").map(WireType::Map))
            .unwrap_or_else(|| WireType::Struct(indexes[word])),
    }
}
