//! A trip through Go's types: reading JSON into them, and writing it out again.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::{DateTime, SecondsFormat};
use serde_json::{Map, Value};

use super::fault::{Fault, FaultKind, Needed, Place};
use super::shorten_numbers;
use super::wire_types::{Field, Omit, Struct, TABLE, WireType};
use crate::simulate::apiserver::{InvalidQuantity, Quantity};

/// Go's zero time, the first moment of the year 1, in seconds since 1970.
const ZERO_TIME: i64 = -62_135_596_800;

/// Decodes `value` as `shape`. Whatever is null or of the wrong type becomes Go's zero value.
pub fn structure(shape: &Struct, value: &mut Value, place: &Place, faults: &mut Vec<Fault>) {
    if !value.is_null() {
        faults.extend(
            Needed::Map
                .check(value)
                .err()
                .map(|it| place.wrong_type(it)),
        );
    }
    let Value::Object(object) = value else {
        *value = Map::new().into();
        return structure(shape, value, place, faults);
    };
    object.retain(|name, value| {
        let place = Place::Field(place, name);
        let Some(field) = shape.fields.iter().find(|field| field.name == name) else {
            faults.push(place.unknown_field(shape.fields.iter().map(|field| field.name)));
            return false;
        };
        decode(&field.wire_type, value, &place, faults);
        !is_omitted(field, value)
    });
    for field in &shape.fields {
        if field.omit == Omit::Never && !object.contains_key(field.name) {
            object.insert(field.name.to_owned(), zero(&field.wire_type));
        }
    }
}

fn zero(wire_type: &WireType) -> Value {
    match wire_type {
        WireType::String => "".into(),
        WireType::Bool => false.into(),
        WireType::Int32 | WireType::Int64 | WireType::Float | WireType::IntOrString => 0.into(),
        WireType::Quantity => "0".into(),
        WireType::Struct(index) => {
            let mut value = Value::Null;
            structure(TABLE.at(*index), &mut value, &Place::Root, &mut Vec::new());
            value
        }
        _ => Value::Null,
    }
}

fn is_omitted(field: &Field, value: &Value) -> bool {
    match (field.omit, &field.wire_type, value) {
        (Omit::Never, ..) => false,
        (.., Value::Null) => true,
        (_, WireType::Pointer(_), _) => false,
        (Omit::Empty, _, Value::Array(items)) => items.is_empty(),
        (Omit::Empty, _, Value::Object(entries)) => entries.is_empty(),
        (Omit::Empty, _, Value::String(text)) => text.is_empty(),
        (_, wire_type, _) => *value == zero(wire_type),
    }
}

fn decode(wire_type: &WireType, value: &mut Value, place: &Place, faults: &mut Vec<Fault>) {
    if value.is_null() {
        *value = zero(wire_type);
    } else if let Err(message) = convert(wire_type, value, place, faults) {
        faults.push(place.wrong_type(message));
        *value = zero(wire_type);
    }
}

/// Faults within `value` are added to `faults`; a fault of `value` itself is returned.
fn convert(
    wire_type: &WireType,
    value: &mut Value,
    place: &Place,
    faults: &mut Vec<Fault>,
) -> Result<(), String> {
    if value.is_number() {
        shorten_numbers(value);
    }
    match wire_type {
        WireType::String => Needed::String.check(value)?,
        WireType::Bool => Needed::Boolean.check(value)?,
        WireType::Int32 => Needed::Integer.check(value).and(fits_32_bits(value))?,
        WireType::Int64 => Needed::Integer.check(value)?,
        WireType::Float => Needed::Number.check(value)?,
        WireType::IntOrString => (Needed::IntegerOrString.check(value)).and(fits_32_bits(value))?,
        WireType::Bytes => *value = bytes(text(value)?)?.into(),
        WireType::Quantity => *value = quantity(value).map_err(|it| it.to_string())?.into(),
        WireType::Time => *value = time(text(value)?, SecondsFormat::Secs)?,
        WireType::MicroTime => *value = time(text(value)?, SecondsFormat::Micros)?,
        WireType::Any => shorten_numbers(value),
        WireType::Pointer(target) => convert(target, value, place, faults)?,
        WireType::Struct(index) => {
            Needed::Map.check(value)?;
            structure(TABLE.at(*index), value, place, faults);
        }
        WireType::List(item_type) => {
            Needed::List.check(value)?;
            for (index, item) in value.as_array_mut().into_iter().flatten().enumerate() {
                decode(item_type, item, &Place::Item(place, index), faults);
            }
        }
        WireType::Map(entry_type) => {
            Needed::Map.check(value)?;
            for (key, entry) in value.as_object_mut().into_iter().flatten() {
                decode(entry_type, entry, &Place::Field(place, key), faults);
            }
        }
        WireType::SchemaOrSchemas | WireType::SchemaOrBool | WireType::SchemaOrStrings => {
            let chosen = match (wire_type, &value) {
                (WireType::SchemaOrBool, Value::Bool(_)) => WireType::Bool,
                (WireType::SchemaOrSchemas, Value::Array(_)) => {
                    WireType::List(TABLE.schema().into())
                }
                (WireType::SchemaOrStrings, Value::Array(_)) => {
                    WireType::List(WireType::String.into())
                }
                _ => TABLE.schema(),
            };
            // These types read their own JSON, and drop unknown fields without a word.
            let mut within = Vec::new();
            convert(&chosen, value, place, &mut within)?;
            faults.extend(
                within
                    .into_iter()
                    .filter(|it| it.kind == FaultKind::WrongType),
            );
        }
    }
    Ok(())
}

fn text(value: &Value) -> Result<&str, String> {
    Needed::String.check(value)?;
    Ok(value.as_str().unwrap_or_default())
}

fn fits_32_bits(value: &Value) -> Result<(), String> {
    match value.as_i64().map(i32::try_from) {
        Some(Err(_)) => Err(format!(
            "does not fit in 32 bits; write a number from {} to {}",
            i32::MIN,
            i32::MAX
        )),
        _ => Ok(()),
    }
}

fn bytes(text: &str) -> Result<String, String> {
    use base64::engine::general_purpose::{GeneralPurpose, PAD};
    const AS_IN_GO: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        PAD.with_decode_allow_trailing_bits(true),
    );
    match AS_IN_GO.decode(text.replace(['\r', '\n'], "")) {
        Ok(bytes) => Ok(BASE64_STANDARD.encode(bytes)),
        Err(_) => Err("is not base64; encode it, for example with `base64 -w0`".to_owned()),
    }
}

fn quantity(value: &Value) -> Result<String, InvalidQuantity> {
    let quantity: Quantity = match (value, value.as_f64().filter(|_| value.is_f64())) {
        (Value::String(text), _) => text.trim_matches(' ').parse(),
        // The range in which Go writes a number without an exponent.
        (_, Some(float)) if (1e-6..1e21).contains(&float.abs()) => float.to_string().parse(),
        (Value::Number(number), _) => number.to_string().parse(),
        _ => Err(InvalidQuantity),
    }?;
    Ok(quantity.to_string())
}

fn time(text: &str, precision: SecondsFormat) -> Result<Value, String> {
    let is_micro = precision == SecondsFormat::Micros;
    let fraction = text.split_once('.').map_or("", |(_, rest)| rest);
    let digits = fraction.bytes().take_while(u8::is_ascii_digit).count();
    // Go is stricter than RFC 3339.
    let suits_go = !text.contains([' ', 't', 'z']) && (!is_micro || digits == 6);
    match DateTime::parse_from_rfc3339(text).ok().filter(|_| suits_go) {
        Some(time) if time.timestamp() == ZERO_TIME => Ok(Value::Null),
        Some(time) => Ok(time.to_utc().to_rfc3339_opts(precision, true).into()),
        None => Err(format!(
            "is not a time; write it like 2025-01-31T12:00:00{}Z",
            if is_micro { ".000000" } else { "" }
        )),
    }
}
