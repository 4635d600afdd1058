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
enum Number {
    Unsigned(u64),
    Signed(i64),
    Float(f64),
}

struct NumberVisitor;

impl Visitor<'_> for NumberVisitor {
    type Value = Number;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a number")
    }

    fn visit_u64<E>(self, whole: u64) -> Result<Number, E> {
        Ok(Number::Unsigned(whole))
    }

    fn visit_i64<E>(self, whole: i64) -> Result<Number, E> {
        Ok(Number::Signed(whole))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Number, E> {
        Ok(Number::Float(value))
    }
}

impl Number {
    /// It asks for a float. Asked for any value, JSON with `arbitrary_precision` would give a map.
    fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_f64(NumberVisitor)
    }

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
            true => visitor.visit_f32(Number::read(self.0)?.exactly(|value| value as f32)?),
            false => self.0.deserialize_f32(visitor),
        }
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        match self.0.is_human_readable() {
            true => visitor.visit_f64(Number::read(self.0)?.exactly(|value| value)?),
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

    /// Gives a float only if it is asked for one, as JSON with `arbitrary_precision` does.
    struct Reticent(f64);

    impl<'de> Deserializer<'de> for Reticent {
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
        assert_eq!(SavedLabel::<f64>::deserialize(Reticent(0.1)).unwrap().0, 0.1);
        assert_eq!(SavedLabel::<f32>::deserialize(Reticent(0.5)).unwrap().0, 0.5);
    }
}
