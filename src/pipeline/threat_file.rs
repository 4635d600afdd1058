//! The TOML syntax of an attacker file.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserializer, MapAccess, Visitor};

use super::threat_spec::{ColumnSpec, ThreatSpec};
use crate::error::{Error, Result, check};
use crate::norm::Lp;

/// The maximum length of an attacker file, in bytes.
const MAX_BYTES: u64 = 1 << 24;
/// The words that may stand for a column's settings.
const WORDS: &[&str] = &["frozen", "movable", "unlimited", "only_rise", "only_fall", "whole"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AttackerFile {
    eps: f64,
    norm: Option<WrittenNorm>,
    #[serde(default, alias = "standardize")]
    standardise: bool,
    switch_cost: Option<f64>,
    #[serde(default)]
    budget: BTreeMap<String, f64>,
    #[serde(default)]
    default: WordOrTable,
    #[serde(default)]
    columns: BTreeMap<String, WordOrTable>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a norm such as 1, 2 or \"inf\"")]
enum WrittenNorm {
    Number(f64),
    Text(String),
}

/// A column's settings, written as one of [`WORDS`] or as a table.
#[derive(Default)]
struct WordOrTable(ColumnSpec);

impl ThreatSpec {
    /// Parses the `text` of an attacker file. Only `eps` is required, and the default norm is ℓ∞.
    ///
    /// A column's settings are a table with the keys of [`ColumnSpec`], or one of the words
    /// `"frozen"`, `"movable"`, `"unlimited"`, `"only_rise"`, `"only_fall"` and `"whole"`.
    ///
    /// # Errors
    /// [`Error::AttackerFile`] for invalid TOML, an unknown key, or a value of the wrong type. Also
    /// an error if the norm is invalid, or the text is longer than 2²⁴ bytes.
    #[inline] // so that the TOML deserialiser is compiled only in programs that call this
    pub fn from_toml(text: &str) -> Result<Self> {
        check::limit("bytes in an attacker file", &[text.len()], MAX_BYTES)?;
        let AttackerFile { eps, norm, standardise, switch_cost, budget, default, columns } =
            toml::from_str(text).map_err(syntax_error)?;
        let norm = match norm {
            None => Lp::INFINITY,
            Some(WrittenNorm::Number(p)) => Lp::new(p)?,
            Some(WrittenNorm::Text(text)) => text.parse()?,
        };
        let columns = columns.into_iter().map(|(key, WordOrTable(spec))| (key, spec)).collect();
        Ok(Self { eps, norm, standardise, switch_cost, budget, default: default.0, columns })
    }
}

fn syntax_error(error: toml::de::Error) -> Error {
    let mut problem = error.to_string().trim_end().to_owned();
    // TOML reads the bare key `a.b` as the key `b` of a table `a`.
    if error.message().contains("`frozen`") || error.message().contains("key") {
        problem +=
            "\nA column name needs double quotes if it has a dot, a space, an accent or a *.";
    }
    Error::AttackerFile { problem }
}

impl<'de> Deserialize<'de> for WordOrTable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(WordOrTableVisitor).map(Self)
    }
}

struct WordOrTableVisitor;

impl<'de> Visitor<'de> for WordOrTableVisitor {
    type Value = ColumnSpec;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(
            "a word such as \"frozen\", or a table such as { scale = 2 }; settings such as eps belong above [columns]",
        )
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<ColumnSpec, E> {
        let mut spec = ColumnSpec::default();
        match word.to_ascii_lowercase().as_str() {
            "movable" => {}
            "frozen" => spec.frozen = true,
            "unlimited" => spec.unlimited = true,
            "only_rise" => spec.only_rise = true,
            "only_fall" => spec.only_fall = true,
            "whole" => spec.whole = true,
            _ => {
                return Err(E::custom(format!("unknown word {word:?}, expected one of {WORDS:?}")));
            }
        }
        Ok(spec)
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<ColumnSpec, A::Error> {
        ColumnSpec::deserialize(MapAccessDeserializer::new(table))
    }
}
