//! Text that compares by what it means.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

/// A label or a category. It prints and saves as it was written, but compares by meaning: `Spam.`
/// is `spam`. Numbers come first in its order, by their values.
///
/// Numbers may be codes, so `042` is not `42`, and `250.1` is not `250.10`. Only `1.0` is `1`,
/// because pandas writes whole numbers both ways.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Word {
    text: String,
    key: Key,
    is_exact: bool,
}

#[derive(Clone, PartialEq, PartialOrd)]
enum Key {
    /// The value, and the digits that tell it from other codes with that value.
    Number(f64, String),
    Text(String),
}

impl Word {
    /// A word that equals only those with the same spelling, so that `a` is not `A`. `1.0` is still
    /// `1`. It saves as plain text, so load a model with such labels as one with `String` labels.
    pub fn exact(text: impl Into<String>) -> Self {
        Self { is_exact: true, ..text.into().into() }
    }

    /// A word that equals every other number of the same value.
    pub(super) fn by_value(text: &str) -> Self {
        let mut word = Self::from(text);
        if let Key::Number(_, digits) = &mut word.key {
            digits.clear();
        }
        word
    }

    /// As it was written.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether it means yes or no, if it is `true`, `yes`, their initials or 1, or the opposite.
    pub fn truth(&self) -> Option<bool> {
        truth(&self.text, false)
    }

    /// Its text, in one form for the spellings that only a file's writer tells apart: `1` and
    /// `1.0`, and composed and decomposed accents.
    pub(super) fn canonical_text(&self) -> String {
        without_point_zero(&self.text).nfc().collect()
    }
}

impl From<String> for Word {
    fn from(text: String) -> Self {
        let plain = text.strip_suffix('.').unwrap_or(&text);
        let key = match number(plain, false) {
            Some(value) => Key::Number(value, without_point_zero(&plain.replace('−', "-")).into()),
            None => Key::Text(plain.nfkc().collect::<String>().to_lowercase()),
        };
        Self { key, text, is_exact: false }
    }
}

/// `1` for `1.0`. A code such as `01.0` stays as it is.
fn without_point_zero(text: &str) -> &str {
    let is_whole = |digits: &&str| digits.parse().is_ok_and(|own: i128| own.to_string() == *digits);
    text.strip_suffix(".0").filter(is_whole).unwrap_or(text)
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
        let by_meaning = self.key.partial_cmp(&other.key).unwrap_or(Ordering::Equal);
        match by_meaning.is_eq() && (self.is_exact || other.is_exact) {
            true => without_point_zero(&self.text).cmp(without_point_zero(&other.text)),
            false => by_meaning,
        }
    }
}

impl PartialOrd for Word {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Word {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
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
