//! How a source of records writes numbers and gaps.

use std::collections::BTreeSet;

use super::word::{Word, in_full, number, truth, unquoted};

const USUALLY_MISSING: [&str; 7] = ["", "?", "NA", "N/A", "#N/A", "NaN", "null"];

/// How cells are written. By default a point is the decimal mark, and an empty cell, `?`, `NA`,
/// `N/A`, `#N/A`, `NaN` and `null` are missing, in any letter case.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Spelling {
    pub(super) missing: Vec<String>,
    pub(super) not_missing: Vec<String>,
    pub(super) decimal_comma: bool,
}

impl Default for Spelling {
    fn default() -> Self {
        let missing = USUALLY_MISSING.map(String::from).into();
        Self { missing, not_missing: Vec::new(), decimal_comma: false }
    }
}

impl Spelling {
    /// These cells are missing too. `-999` also covers `-999.0`, as pandas writes it, and any other
    /// form of that number in the records from which a schema is learned.
    pub fn missing(mut self, cells: impl IntoIterator<Item: Into<String>>) -> Self {
        for cell in cells.into_iter().map(Into::into) {
            let as_float = cell.parse::<i64>().is_ok().then(|| format!("{cell}.0"));
            self.missing.extend([cell].into_iter().chain(as_float));
        }
        self
    }

    /// These are categories or labels after all, such as `NA` for North America. Among numbers they
    /// are still missing.
    pub fn not_missing(mut self, cells: impl IntoIterator<Item: Into<String>>) -> Self {
        self.not_missing.extend(cells.into_iter().map(Into::into));
        self
    }

    /// Whether numbers are written `0,5`. One with the other mark is refused, as that may separate
    /// thousands.
    pub fn decimal_comma(mut self, decimal_comma: bool) -> Self {
        self.decimal_comma = decimal_comma;
        self
    }

    /// Whether a cell has no value.
    pub fn is_missing(&self, cell: &str) -> bool {
        self.is_missing_category(unquoted(cell.trim()))
    }

    /// A cell as a plain finite number, if it is one.
    pub fn number(&self, cell: &str) -> Option<f64> {
        number(unquoted(cell.trim()), self.decimal_comma)
    }

    /// A cell as a category or a label.
    pub fn word(&self, cell: &str) -> Word {
        match number(cell.trim(), self.decimal_comma) {
            Some(_) => cell.trim().replace(',', ".").into(),
            None => cell.trim().into(),
        }
    }

    /// The numbers that stand for a missing value.
    pub(super) fn markers(&self) -> impl Iterator<Item = f64> {
        self.missing.iter().filter_map(|cell| number(cell, false).or(number(cell, true)))
    }

    /// The same spelling, with each of the `cells` that is another form of a marker, such as
    /// `-999.00`.
    pub(super) fn with_forms_in<'a>(&self, cells: impl Iterator<Item = &'a str>) -> Self {
        let (markers, mut spelling) = (Vec::from_iter(self.markers()), self.clone());
        if !markers.is_empty() {
            let is_marker =
                |cell: &&str| self.number(cell).is_some_and(|own| markers.contains(&own));
            // Only forms with a decimal mark count, as one such as `-0999` may be a code.
            let is_form = |cell: &&str| cell.contains(['.', ',']) && !self.is_missing_number(cell);
            let forms = BTreeSet::from_iter(cells.filter(is_marker).filter(is_form));
            spelling.missing.extend(forms.into_iter().map(|cell| unquoted(cell).to_owned()));
        }
        spelling
    }

    pub(super) fn is_missing_category(&self, cell: &str) -> bool {
        is_among(cell, &self.missing) && !is_among(cell, &self.not_missing)
    }

    pub(super) fn is_missing_number(&self, cell: &str) -> bool {
        is_among(unquoted(cell), &self.missing)
    }

    /// 1 or 0, however it is spelled.
    pub(super) fn flag(&self, cell: &str) -> Option<f64> {
        truth(cell, self.decimal_comma).map(f64::from)
    }

    /// Why a cell is no number.
    pub(super) fn fault(&self, cell: &str) -> &'static str {
        match number(unquoted(cell), !self.decimal_comma) {
            _ if unquoted(cell).starts_with('\'') => {
                "starts with a single quote, which no number does"
            }
            None => "is not a plain finite number",
            Some(_) if self.decimal_comma => "has a point, where the decimal mark is a comma",
            Some(_) => "has a comma, where the decimal mark is a point",
        }
    }

    /// A number such as -1 gets an exponent if it would otherwise read as missing.
    pub(super) fn write(&self, value: f64) -> String {
        let marked = |text: String| if self.decimal_comma { text.replace('.', ",") } else { text };
        let plain = marked(in_full(value));
        if self.is_missing_number(&plain) { marked(format!("{value:e}")) } else { plain }
    }
}

fn is_among(cell: &str, marks: &[String]) -> bool {
    marks.iter().any(|mark| mark.eq_ignore_ascii_case(cell))
}
