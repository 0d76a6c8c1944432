//! Amounts such as `500m` and `1.5Gi`, read and written exactly as Kubernetes does.

use std::cmp::Ordering;
use std::fmt;
use std::iter::Sum;
use std::ops::{Add, Mul, Neg, Sub};
use std::str::FromStr;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

/// From 10^-9 up, in steps of 1000.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// From 1 up, in steps of 1024.
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const NANO: i64 = -9;
const MILLI: i64 = -3;

/// An amount of a resource. Quantities compare by value, so `1Ki` equals `1024`.
#[derive(Clone, Debug, Default)]
pub struct Quantity {
    /// The value is `digits` × 10^`exponent`, and `digits` does not end in a zero.
    digits: i128,
    exponent: i64,
    notation: Notation,
    /// Kubernetes writes back any text that passes its quick test for being canonical.
    spelling: Option<Box<str>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Notation {
    #[default]
    Decimal,
    Binary,
    Exponent,
}

/// The text is not a quantity, or has more than 38 significant digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InvalidQuantity;

impl fmt::Display for InvalidQuantity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("is not a quantity; write a number and a suffix, such as 500m, 2 or 128Mi")
    }
}

impl std::error::Error for InvalidQuantity {}

impl Quantity {
    fn new(mut digits: i128, mut exponent: i64, notation: Notation) -> Self {
        while digits != 0 && digits % 10 == 0 {
            digits /= 10;
            exponent += 1;
        }
        Self {
            digits,
            exponent: if digits == 0 { 0 } else { exponent },
            notation,
            spelling: None,
        }
    }

    /// Rounds away from zero to a whole number of thousandths, as lists of resources are.
    #[must_use]
    pub fn round_up_to_milli(self) -> Self {
        self.round_up(MILLI)
    }

    fn round_up(self, exponent: i64) -> Self {
        if self.exponent >= exponent {
            return self;
        }
        let kept = power_of_ten(exponent - self.exponent).map_or(0, |unit| self.digits / unit);
        Self::new(kept + self.digits.signum(), exponent, self.notation)
    }

    /// The value in units of 10^`exponent`, if that is a whole number that fits.
    fn in_units(&self, exponent: i64) -> Option<i128> {
        match self.digits {
            0 => Some(0),
            digits => digits.checked_mul(power_of_ten(self.exponent - exponent)?),
        }
    }
}

fn power_of_ten(exponent: i64) -> Option<i128> {
    10_i128.checked_pow(exponent.try_into().ok()?)
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// The notation, and the powers of 10 and of 1024 that `suffix` multiplies by.
fn read_suffix(suffix: &str) -> Option<(Notation, i64, u32)> {
    if let Some(index) = DECIMAL_SUFFIXES.iter().position(|each| *each == suffix) {
        return Some((Notation::Decimal, NANO + 3 * index as i64, 0));
    }
    if let Some(index) = BINARY_SUFFIXES.iter().position(|each| *each == suffix) {
        return Some((Notation::Binary, 0, index as u32));
    }
    let exponent: i32 = suffix.strip_prefix(['e', 'E'])?.parse().ok()?;
    Some((Notation::Exponent, exponent.into(), 0))
}

impl FromStr for Quantity {
    type Err = InvalidQuantity;

    fn from_str(text: &str) -> Result<Self, InvalidQuantity> {
        parse(text).ok_or(InvalidQuantity)
    }
}

fn parse(text: &str) -> Option<Quantity> {
    let (written, rest) = split_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
    let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
    let whole = written.trim_start_matches('0');
    let (notation, tens, kibis) = read_suffix(suffix)?;
    let exponent = tens - fraction.len() as i64;

    // Go has a quick way for short numbers, which alone keeps spellings and needs no digits.
    let length = whole.len().max(1) + fraction.len();
    let is_short = match notation {
        Notation::Binary => fraction.is_empty() && length + 3 * kibis as usize <= 14,
        _ => length <= 18 && exponent >= NANO,
    };
    if text.is_empty() || (!is_short && written.is_empty() && fraction.is_empty()) {
        return None;
    }

    let number = (whole.bytes().chain(fraction.bytes())).try_fold(0_i128, |number, digit| {
        number.checked_mul(10)?.checked_add((digit - b'0').into())
    })?;
    let product = number.checked_mul(1 << (10 * kibis));
    let mut quantity = Quantity::new(product?, exponent, notation).round_up(NANO);
    if notation == Notation::Binary {
        quantity = quantity.min(Quantity::new(i64::MAX.into(), 0, notation));
        if number != 0 && quantity < Quantity::new(1, 0, notation) {
            quantity.notation = Notation::Decimal;
        }
    }
    if text.starts_with('-') {
        quantity.digits = -quantity.digits;
    }
    let looks_canonical = match notation {
        Notation::Binary => number % 8 != 0,
        _ => exponent % 3 == 0 && number % 1000 != 0 && !whole.is_empty(),
    };
    quantity.spelling = (is_short && looks_canonical).then(|| text.into());
    Some(quantity)
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(spelling) = &self.spelling {
            return f.write_str(spelling);
        }
        let binary = (self.in_units(0))
            .filter(|whole| self.notation == Notation::Binary && whole.unsigned_abs() >= 1024);
        if let Some(whole) = binary {
            let kibis = (whole.trailing_zeros() as usize / 10).min(BINARY_SUFFIXES.len() - 1);
            return write!(f, "{}{}", whole >> (10 * kibis), BINARY_SUFFIXES[kibis]);
        }
        let zeros = self.exponent.rem_euclid(3);
        let exponent = self.exponent - zeros;
        write!(f, "{}{}", self.digits, &"00"[..zeros as usize])?;
        if self.notation == Notation::Exponent && exponent != 0 {
            return write!(f, "e{exponent}");
        }
        // Past the last suffix, Kubernetes writes none.
        let suffix = DECIMAL_SUFFIXES.get(((exponent - NANO) / 3) as usize);
        f.write_str(suffix.unwrap_or(&""))
    }
}

/// The sum is in the notation of its first term that is not zero, and exact to 38 digits.
impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let notation = match self.digits {
            0 => other.notation,
            _ => self.notation,
        };
        let exponent = self.exponent.min(other.exponent);
        let terms = self.in_units(exponent).zip(other.in_units(exponent));
        match terms.and_then(|(left, right)| left.checked_add(right)) {
            Some(sum) => Self::new(sum, exponent, notation),
            None if self.exponent > other.exponent => self,
            None => other,
        }
    }
}

impl Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.add(-other)
    }
}

impl Sum for Quantity {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::default(), Add::add)
    }
}

/// The product keeps the notation. Past 38 digits, its last ones are dropped.
impl Mul<i64> for Quantity {
    type Output = Self;

    fn mul(self, factor: i64) -> Self {
        match self.digits.checked_mul(factor.into()) {
            Some(product) => Self::new(product, self.exponent, self.notation),
            None => Self::new(self.digits / 10, self.exponent + 1, self.notation) * factor,
        }
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// From a string or a number. As in Kubernetes, `null` is zero.
impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let parsed = match Value::deserialize(deserializer)? {
            Value::Null => Ok(Self::default()),
            Value::String(text) => text.trim().parse(),
            other => other.to_string().parse(),
        };
        parsed.map_err(|error| D::Error::custom(format!("this {error}")))
    }
}

impl Neg for Quantity {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.digits, self.exponent, self.notation)
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        let exponent = self.exponent.min(other.exponent);
        // Only the one that is further from zero can fail to fit.
        match (self.in_units(exponent), other.in_units(exponent)) {
            (Some(left), Some(right)) => left.cmp(&right),
            (None, _) => self.digits.cmp(&0),
            (_, None) => 0.cmp(&other.digits),
        }
    }
}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Quantity {}
