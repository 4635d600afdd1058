//! Loads class labels without changing their values.
//!
//! When a label type is a float, serde silently rounds any saved number to that type. The wrapper
//! here turns such rounding into an error.

use std::fmt;

use serde::Serialize;
use serde::de::{self, Deserialize, Deserializer, Visitor};

/// A label that fails to load if it is a float type that cannot represent the saved number.
#[derive(Serialize)]
#[serde(transparent)]
pub(crate) struct SavedLabel<L>(pub L);

impl<'de, L: Deserialize<'de>> Deserialize<'de> for SavedLabel<L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        L::deserialize(ExactFloats(deserializer)).map(Self)
    }
}

/// A deserializer that forwards to `D`, but rejects a number that would change on conversion to a
/// float.
struct ExactFloats<D>(D);

/// A number as read from a self-describing format such as JSON.
enum LabelNumber {
    Unsigned(u64),
    Signed(i64),
    Float(f64),
}

struct NumberVisitor;

impl Visitor<'_> for NumberVisitor {
    type Value = LabelNumber;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a number")
    }

    fn visit_u64<E>(self, integer: u64) -> Result<LabelNumber, E> {
        Ok(LabelNumber::Unsigned(integer))
    }

    fn visit_i64<E>(self, integer: i64) -> Result<LabelNumber, E> {
        Ok(LabelNumber::Signed(integer))
    }

    fn visit_f64<E>(self, value: f64) -> Result<LabelNumber, E> {
        Ok(LabelNumber::Float(value))
    }
}

impl LabelNumber {
    /// Reads a number with `deserialize_f64`. `deserialize_any` would return a map if serde_json's
    /// `arbitrary_precision` feature is enabled.
    fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_f64(NumberVisitor)
    }

    /// Converts the number to a float with `round`. Returns an error unless the result equals the
    /// number or, for a saved float, prints as the same decimal (as `0.1_f32` does for 0.1).
    fn into_exact_float<T: Copy + fmt::Display + Into<f64>, E: de::Error>(
        self,
        round: fn(f64) -> T,
    ) -> Result<T, E> {
        let (integer, value) = match self {
            Self::Unsigned(integer) => (Some(i128::from(integer)), integer as f64),
            Self::Signed(integer) => (Some(i128::from(integer)), integer as f64),
            Self::Float(value) => (None, value),
        };
        let label = round(value);
        let is_same = match integer {
            Some(integer) => label.into() as i128 == integer,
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

    // Only text formats are checked, because a binary format may not record the types of its
    // numbers.
    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        match self.0.is_human_readable() {
            true => visitor
                .visit_f32(LabelNumber::read(self.0)?.into_exact_float(|value| value as f32)?),
            false => self.0.deserialize_f32(visitor),
        }
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        match self.0.is_human_readable() {
            true => visitor.visit_f64(LabelNumber::read(self.0)?.into_exact_float(|value| value)?),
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Yields a float only from `deserialize_f64`, as serde_json does with `arbitrary_precision`.
    struct FloatOnlyDeserializer(f64);

    impl<'de> Deserializer<'de> for FloatOnlyDeserializer {
        type Error = de::value::Error;

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
            Err(de::Error::custom("a map"))
        }

        fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
            visitor.visit_f64(self.0)
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 char str string bytes byte_buf option unit
            unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
        }
    }

    #[test]
    fn a_float_label_loads_whatever_features_the_format_has() {
        assert_eq!(SavedLabel::<f64>::deserialize(FloatOnlyDeserializer(0.1)).unwrap().0, 0.1);
        assert_eq!(SavedLabel::<f32>::deserialize(FloatOnlyDeserializer(0.5)).unwrap().0, 0.5);
    }
}
