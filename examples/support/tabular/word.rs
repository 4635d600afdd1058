//! One cell's text as a number, a category or a label.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

/// A label or a category. It prints and saves as it was written, but compares by meaning: `Spam.`
/// is `spam`, and `1.0` is `1`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Word {
    pub text: String,
    key: Key,
}

#[derive(Clone, PartialEq, PartialOrd)]
enum Key {
    Number(f64),
    Text(String),
}

impl Word {
    pub fn new(cell: &str, decimal_comma: bool) -> Self {
        match number(cell, decimal_comma) {
            Some(_) => cell.replace(',', ".").into(),
            None => cell.to_owned().into(),
        }
    }
}

impl From<String> for Word {
    fn from(text: String) -> Self {
        let plain = text.strip_suffix('.').unwrap_or(&text);
        let key = number(plain, false).map_or_else(|| Key::Text(folded(plain)), Key::Number);
        Self { text, key }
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

impl fmt::Debug for Word {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\"{}\"", self.text.replace(char::is_control, "\u{fffd}"))
    }
}

/// The same for texts that differ only in letter case, or in how Unicode spells a letter.
pub fn folded(text: &str) -> String {
    text.nfkc().collect::<String>().to_lowercase()
}

/// A plain finite number. The other decimal mark may separate thousands, so it is never accepted.
pub fn number(cell: &str, decimal_comma: bool) -> Option<f64> {
    if cell.contains(if decimal_comma { '.' } else { ',' }) {
        return None;
    }
    cell.replace(',', ".").replace('−', "-").parse().ok().filter(|value: &f64| value.is_finite())
}

/// Whether it is a number with either decimal mark.
pub fn is_number(cell: &str) -> bool {
    number(cell, false).or(number(cell, true)).is_some()
}

/// 1 or 0, however a file spells it.
pub fn flag(cell: &str, decimal_comma: bool) -> Option<f64> {
    match &*unquoted(cell).to_ascii_lowercase() {
        "true" | "t" | "yes" | "y" => Some(1.0),
        "false" | "f" | "no" | "n" => Some(0.0),
        other => number(other, decimal_comma).filter(|value| [0.0, 1.0].contains(value)),
    }
}

/// Weka puts single quotes around cells. They are dropped only where a number or a name is
/// expected, because elsewhere they may belong to the text.
pub fn unquoted(cell: &str) -> &str {
    cell.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(cell)
}
