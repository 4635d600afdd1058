//! Loading a label without changing it. Serde rounds any number to a float that asks for one.

use std::fmt;

use serde::Serialize;
use serde::de::{self, Deserialize, Deserializer, Visitor};

/// A label that refuses to load as a float which does not equal the saved number.
#[derive(Serialize)]
#[serde(transparent)]
pub(crate) struct SavedLabel<L>(pub L);

impl<'de, L: Deserialize<'de>> Deserialize<'de> for SavedLabel<L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        L::deserialize(ExactFloats(deserializer)).map(Self)
    }
}

struct ExactFloats<D>(D);

/// A number in a format that describes itself.
#[derive(serde::Deserialize)]
#[serde(untagged, expecting = "a number")]
enum Number {
    Unsigned(u64),
    Signed(i64),
    Float(f64),
}

impl Number {
    /// The number as the float that `round` gives, if that prints as it or equals it.
    fn exactly<T: Copy + fmt::Display + Into<f64>, E: de::Error>(
        self,
        round: fn(f64) -> T,
    ) -> Result<T, E> {
        let (whole, value) = match self {
            Self::Unsigned(whole) => (Some(i128::from(whole)), whole as f64),
            Self::Signed(whole) => (Some(i128::from(whole)), whole as f64),
            Self::Float(value) => (None, value),
        };
        let label = round(value);
        let is_same = match whole {
            Some(whole) => label.into() as i128 == whole,
            None => label.into() == value || label.to_string().parse() == Ok(value),
        };
        if is_same {
            Ok(label)
        } else {
            Err(E::custom(format!(
                "a label would change to {label}; load it as the type that was saved"
            )))
        }
    }
}

macro_rules! forward {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, D::Error> {
            self.0.$method($($argument,)* visitor)
        }
    )*};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for ExactFloats<D> {
    type Error = D::Error;

    // A binary format may not describe its numbers, so only the saved type can be asked of it.
    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        match self.0.is_human_readable() {
            true => visitor.visit_f32(Number::deserialize(self.0)?.exactly(|value| value as f32)?),
            false => self.0.deserialize_f32(visitor),
        }
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        match self.0.is_human_readable() {
            true => visitor.visit_f64(Number::deserialize(self.0)?.exactly(|value| value)?),
            false => self.0.deserialize_f64(visitor),
        }
    }

    fn is_human_readable(&self) -> bool {
        self.0.is_human_readable()
    }

    forward! {
        deserialize_any() deserialize_ignored_any() deserialize_identifier() deserialize_bool()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_char() deserialize_str() deserialize_string() deserialize_bytes()
        deserialize_byte_buf() deserialize_option() deserialize_unit() deserialize_seq()
        deserialize_map() deserialize_tuple(length: usize)
        deserialize_unit_struct(name: &'static str) deserialize_newtype_struct(name: &'static str)
        deserialize_tuple_struct(name: &'static str, length: usize)
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }
}
