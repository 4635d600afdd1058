//! Text that compares by what it means.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

/// A label or a category. It prints and saves as it was written, but compares by meaning: `Spam.`
/// is `spam`, and `1.0` is `1`. Numbers come first in its order, by their values.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Word {
    text: String,
    key: Key,
}

#[derive(Clone, PartialEq, PartialOrd)]
enum Key {
    Number(f64),
    Text(String),
}

impl Word {
    /// As it was written.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether it means yes or no, if it is `true`, `yes`, their initials or 1, or the opposite.
    pub fn truth(&self) -> Option<bool> {
        truth(&self.text, false)
    }
}

impl From<String> for Word {
    fn from(text: String) -> Self {
        let plain = text.strip_suffix('.').unwrap_or(&text);
        let folded = || Key::Text(plain.nfkc().collect::<String>().to_lowercase());
        Self { key: number(plain, false).map_or_else(folded, Key::Number), text }
    }
}

impl From<&str> for Word {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Word> for String {
    fn from(word: Word) -> Self {
        word.text
    }
}

impl Ord for Word {
    fn cmp(&self, other: &Self) -> Ordering {
        // No key is NaN.
        self.key.partial_cmp(&other.key).unwrap_or(Ordering::Equal)
    }
}

impl PartialOrd for Word {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Word {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for Word {}

impl fmt::Display for Word {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.text)
    }
}

impl fmt::Debug for Word {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\"{}\"", self.text.replace(char::is_control, "\u{fffd}"))
    }
}

/// The places of some names or categories.
#[derive(Clone, Debug, Default)]
pub(super) struct Lookup {
    exact: BTreeMap<String, usize>,
    /// A meaning that several share has none.
    alike: BTreeMap<Word, Option<usize>>,
}

impl Lookup {
    pub fn new<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut lookup = Self::default();
        for (place, text) in texts.into_iter().map(str::trim).enumerate() {
            lookup.exact.insert(text.into(), place);
            lookup.alike.entry(text.into()).and_modify(|own| *own = None).or_insert(Some(place));
        }
        lookup
    }

    /// The first of the same `texts` that a later one repeats.
    pub fn repeated<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
        let mut texts = texts.into_iter().enumerate();
        texts.find(|&(place, text)| self.exact(text.trim()) != Some(place)).map(|(_, text)| text)
    }

    pub fn exact(&self, text: &str) -> Option<usize> {
        self.exact.get(text).copied()
    }

    pub fn alike(&self, word: &Word) -> Option<usize> {
        *self.alike.get(word)?
    }
}

/// A plain finite number. The other decimal mark may separate thousands, so it is never accepted.
pub(super) fn number(cell: &str, decimal_comma: bool) -> Option<f64> {
    if cell.contains(if decimal_comma { '.' } else { ',' }) {
        return None;
    }
    let respelled = || cell.replace(',', ".").replace('−', "-").parse();
    cell.parse().or_else(|_| respelled()).ok().filter(|value: &f64| value.is_finite())
}

pub(super) fn truth(cell: &str, decimal_comma: bool) -> Option<bool> {
    match &*unquoted(cell).to_ascii_lowercase() {
        "true" | "t" | "yes" | "y" => Some(true),
        "false" | "f" | "no" | "n" => Some(false),
        other => number(other, decimal_comma)
            .filter(|&own| own == 0.0 || own == 1.0)
            .map(|own| own == 1.0),
    }
}

/// Weka puts single quotes around cells. They are dropped only where a number or a name is
/// expected, because elsewhere they may belong to the text.
pub(super) fn unquoted(cell: &str) -> &str {
    cell.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(cell)
}

/// To four significant digits.
pub(super) fn rounded(value: f64) -> String {
    in_full(format!("{value:.3e}").parse().unwrap_or(value))
}

/// With every digit that it needs.
pub(super) fn in_full(value: f64) -> String {
    // `Debug` uses an exponent for very large and very small numbers, and `Display` never does.
    format!("{value:?}").trim_end_matches(".0").to_owned()
}
