//! `Word`, the type of labels and categories, which ignores trivial differences in spelling. Also
//! has helpers that parse and format the numbers in cells.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

/// A label or a category. It prints and saves as it was written, but comparisons ignore letter
/// case, Unicode form and a final full stop, so `Spam.` equals `spam`. Numbers sort by value, and
/// come before all other text.
///
/// Numbers may be category codes, so `042` differs from `42`, and `250.1` from `250.10`. The one
/// exception is a trailing `.0`: `1.0` equals `1`, because pandas writes integers both ways.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Word {
    text: String,
    key: ComparisonKey,
    is_exact: bool,
}

/// The normalised form by which words are compared.
#[derive(Clone, PartialEq, PartialOrd)]
enum ComparisonKey {
    /// The numeric value, and the digits as written, which distinguish codes such as `042` and
    /// `42`.
    Number(f64, String),
    Text(String),
}

impl Word {
    /// A word that equals only words with the same spelling, so `a` differs from `A`. `1.0` still
    /// equals `1`.
    ///
    /// A saved word is loaded as an ordinary, inexact one. To keep a saved model's labels `a` and
    /// `A` distinct, load it with the label type `String`.
    pub fn exact(text: impl Into<String>) -> Self {
        Self { is_exact: true, ..text.into().into() }
    }

    /// A word that, if it is a number, ignores how the digits are written: `042` equals `42`.
    pub(super) fn by_value(text: &str) -> Self {
        let mut word = Self::from(text);
        if let ComparisonKey::Number(_, digits) = &mut word.key {
            digits.clear();
        }
        word
    }

    /// The text as it was written.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// `Some(true)` for `true`, `t`, `yes`, `y` or 1, and `Some(false)` for `false`, `f`, `no`, `n`
    /// or 0, in any letter case. Otherwise `None`.
    pub fn truth(&self) -> Option<bool> {
        truth(&self.text, false)
    }

    /// The text with any trailing `.0` removed from an integer, in Unicode form NFC. These details
    /// depend only on the program that wrote the text.
    pub(super) fn canonical_text(&self) -> String {
        without_point_zero(&self.text).nfc().collect()
    }
}

impl From<String> for Word {
    fn from(text: String) -> Self {
        let plain = text.strip_suffix('.').unwrap_or(&text);
        let key = match parse_number(plain, false) {
            Some(value) => {
                ComparisonKey::Number(value, without_point_zero(&plain.replace('−', "-")).into())
            }
            None => ComparisonKey::Text(plain.nfkc().collect::<String>().to_lowercase()),
        };
        Self { key, text, is_exact: false }
    }
}

/// Strips the `.0` from an integer such as `1.0`. A code such as `01.0` is left unchanged.
fn without_point_zero(text: &str) -> &str {
    let is_plain_integer =
        |digits: &&str| digits.parse().is_ok_and(|integer: i128| integer.to_string() == *digits);
    text.strip_suffix(".0").filter(is_plain_integer).unwrap_or(text)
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
        let by_key = self.key.partial_cmp(&other.key).unwrap_or(Ordering::Equal);
        match by_key.is_eq() && (self.is_exact || other.is_exact) {
            true => without_point_zero(&self.text).cmp(without_point_zero(&other.text)),
            false => by_key,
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

/// Parses a plain finite number. The decimal mark is a comma if `decimal_comma`, and otherwise a
/// point. A cell with the other mark is rejected, because that mark may be a thousands separator.
pub(super) fn parse_number(cell: &str, decimal_comma: bool) -> Option<f64> {
    if cell.contains(if decimal_comma { '.' } else { ',' }) {
        return None;
    }
    let respelled = || cell.replace(',', ".").replace('−', "-").parse();
    cell.parse().or_else(|_| respelled()).ok().filter(|value: &f64| value.is_finite())
}

/// Parses a yes/no cell, as [`Word::truth`] describes.
pub(super) fn truth(cell: &str, decimal_comma: bool) -> Option<bool> {
    match &*unquoted(cell).to_ascii_lowercase() {
        "true" | "t" | "yes" | "y" => Some(true),
        "false" | "f" | "no" | "n" => Some(false),
        other => parse_number(other, decimal_comma)
            .filter(|&value| value == 0.0 || value == 1.0)
            .map(|value| value == 1.0),
    }
}

/// Strips the single quotes that the Weka toolkit puts around cells. Call this only where a number,
/// a yes/no value or a column name is expected, because elsewhere the quotes may be part of the
/// text.
pub(super) fn unquoted(cell: &str) -> &str {
    cell.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(cell)
}

/// Formats a number to four significant digits.
pub(super) fn format_rounded(value: f64) -> String {
    format_exact(format!("{value:.3e}").parse().unwrap_or(value))
}

/// Formats a number with as many digits as are needed to parse it back exactly.
pub(super) fn format_exact(value: f64) -> String {
    // `Debug` uses an exponent for very large and very small numbers, and `Display` never does.
    format!("{value:?}").trim_end_matches(".0").to_owned()
}
