//! `Spelling`: how a source of text records writes numbers and missing values.

use std::collections::HashSet;

use super::word::{Word, format_exact, parse_number, truth, unquoted};
use crate::numeric::order::sorted_distinct;

const DEFAULT_MISSING: [&str; 7] = ["", "?", "NA", "N/A", "#N/A", "NaN", "null"];

/// How records write numbers and missing values. By default the decimal mark is a point, and an
/// empty cell, `?`, `NA`, `N/A`, `#N/A`, `NaN` and `null` are missing, in any letter case.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Spelling {
    pub(super) missing: Vec<String>,
    pub(super) not_missing: Vec<String>,
    pub(super) decimal_comma: bool,
}

impl Default for Spelling {
    fn default() -> Self {
        let missing = DEFAULT_MISSING.map(String::from).into();
        Self { missing, not_missing: Vec::new(), decimal_comma: false }
    }
}

impl Spelling {
    /// Treats these cells as missing too. An integer such as `-999` also covers `-999.0`, which is
    /// how pandas writes it. Other decimal forms, such as `-999.00`, are covered if they occur in
    /// the records from which the schema is learned.
    pub fn missing(mut self, cells: impl IntoIterator<Item: Into<String>>) -> Self {
        for cell in cells.into_iter().map(Into::into) {
            let with_point_zero = cell.parse::<i64>().is_ok().then(|| format!("{cell}.0"));
            self.missing.extend([cell].into_iter().chain(with_point_zero));
        }
        self
    }

    /// Treats these cells as real categories or labels, such as `NA` for North America. In numeric
    /// columns they are still missing.
    pub fn not_missing(mut self, cells: impl IntoIterator<Item: Into<String>>) -> Self {
        self.not_missing.extend(cells.into_iter().map(Into::into));
        self
    }

    /// Sets whether the decimal mark is a comma, as in `0,5`. If so, numbers with a point are
    /// rejected, and otherwise numbers with a comma, because either may be a thousands separator.
    pub fn decimal_comma(mut self, decimal_comma: bool) -> Self {
        self.decimal_comma = decimal_comma;
        self
    }

    /// Whether a cell counts as missing. A cell listed in [`not_missing`](Self::not_missing) does
    /// not.
    pub fn is_missing(&self, cell: &str) -> bool {
        self.is_missing_category(unquoted(cell.trim()))
    }

    /// Parses a cell as a plain finite number, or returns `None`.
    pub fn number(&self, cell: &str) -> Option<f64> {
        parse_number(unquoted(cell.trim()), self.decimal_comma)
    }

    /// Parses a cell as a category or a label. The cell is trimmed, and a number is given a decimal
    /// point in place of a decimal comma. Comparisons of the resulting [`Word`] ignore trivial
    /// differences such as letter case.
    pub fn word(&self, cell: &str) -> Word {
        match parse_number(cell.trim(), self.decimal_comma) {
            Some(_) => cell.trim().replace(',', ".").into(),
            None => cell.trim().into(),
        }
    }

    /// The missing-value markers: the numbers, such as −999, that are listed as missing.
    pub(super) fn markers(&self) -> impl Iterator<Item = f64> {
        self.missing
            .iter()
            .filter_map(|cell| parse_number(cell, false).or(parse_number(cell, true)))
    }

    /// A copy that also lists as missing each of the `cells` that is a variant spelling of a listed
    /// one, such as `-999.00` for `-999`. Variants in letter case already count as missing. They are
    /// listed for the sake of exported models, which match cells exactly.
    pub(super) fn with_marker_variants<'a>(&self, cells: impl Iterator<Item = &'a str>) -> Self {
        let (markers, mut spelling) = (Vec::from_iter(self.markers()), self.clone());
        // Only numbers with a decimal mark count, because a cell such as `-0999` may be a category
        // code rather than a number.
        let is_number_variant = |cell: &str| {
            !markers.is_empty()
                && cell.contains(['.', ','])
                && self.number(cell).is_some_and(|value| markers.contains(&value))
        };
        let is_variant = |cell: &&str| match self.is_missing_number(cell) {
            true => !self.missing.iter().any(|text| text == unquoted(cell)),
            false => is_number_variant(cell),
        };
        let variants = HashSet::<&str>::from_iter(cells.filter(is_variant).map(unquoted));
        let variants = sorted_distinct(variants);
        spelling.missing.extend(variants.into_iter().map(String::from));
        spelling
    }

    pub(super) fn is_missing_category(&self, cell: &str) -> bool {
        is_among(cell, &self.missing) && !is_among(cell, &self.not_missing)
    }

    /// Whether a cell of a numeric column is missing. `not_missing` does not apply there.
    pub(super) fn is_missing_number(&self, cell: &str) -> bool {
        is_among(unquoted(cell), &self.missing)
    }

    /// Parses a yes/no cell, such as `True`, `n` or `1`, as 1 or 0.
    pub(super) fn binary_value(&self, cell: &str) -> Option<f64> {
        truth(cell, self.decimal_comma).map(f64::from)
    }

    /// A phrase that says why a cell cannot be parsed as a number.
    pub(super) fn why_not_a_number(&self, cell: &str) -> &'static str {
        match parse_number(unquoted(cell), !self.decimal_comma) {
            _ if unquoted(cell).starts_with('\'') => {
                "starts with a single quote, so it is not a number"
            }
            None => "is not a plain finite number",
            Some(_) if self.decimal_comma => "has a point, where the decimal mark is a comma",
            Some(_) => "has a comma, where the decimal mark is a point",
        }
    }

    /// Formats a number as a cell. A number that would be read as missing, such as −1, is written
    /// with an exponent instead.
    pub(super) fn write(&self, value: f64) -> String {
        let with_decimal_mark =
            |text: String| if self.decimal_comma { text.replace('.', ",") } else { text };
        let plain = with_decimal_mark(format_exact(value));
        if self.is_missing_number(&plain) { with_decimal_mark(format!("{value:e}")) } else { plain }
    }
}

fn is_among(cell: &str, texts: &[String]) -> bool {
    texts.iter().any(|text| text.eq_ignore_ascii_case(cell))
}
