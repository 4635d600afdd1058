//! Between the cells of one column and the values that the model takes.

use std::collections::BTreeMap;

use crate::labelled::describe::in_full;
use crate::tabular::{Cell, Marks, Result, Sheet, Word, flag, number, unquoted, warn};

pub enum Encoding {
    Number,
    /// The cells are the codes of categories.
    Codes,
    /// The cells are these names, and their places are the codes.
    Names(Vec<String>),
}

impl Encoding {
    pub fn is_category(&self) -> bool {
        !matches!(self, Self::Number)
    }

    /// The column at `place`, with NaN for a missing cell.
    pub fn read(
        &self,
        sheet: &Sheet,
        place: usize,
        marks: &Marks<'_>,
        decimal_comma: bool,
    ) -> Result<Vec<f64>> {
        sheet.check_reaches(place)?;
        let problem = match self {
            Self::Names(levels) => return codes(sheet, place, levels, marks, decimal_comma),
            Self::Number => {
                "is no number, and the model takes one here; encode the column as for training, or see --missing and --decimal-comma"
            }
            Self::Codes => {
                "is no code, and the model's file does not name this column's categories; write their codes"
            }
        };
        let value = |text: &str| match text {
            _ if Cell::is_missing(text, marks.missing) => Some(f64::NAN),
            _ => number(text, decimal_comma).or_else(|| flag(text, decimal_comma)),
        };
        let values = sheet.rows.iter().map(|row| value(unquoted(row.cell(place))).ok_or(row));
        Ok(values
            .collect::<std::result::Result<_, _>>()
            .map_err(|row| sheet.complain(row, place, problem))?)
    }

    pub fn describe(&self, value: f64) -> String {
        match self {
            _ if value.is_nan() => "missing".into(),
            Self::Names(levels) => format!("{:?}", levels[value as usize].trim()),
            _ => in_full(value),
        }
    }
}

/// A level may be spelled as a missing cell is, such as `?`. An unknown one counts as missing, as
/// it does in a data frame.
fn codes(
    sheet: &Sheet,
    place: usize,
    levels: &[String],
    marks: &Marks<'_>,
    decimal_comma: bool,
) -> Result<Vec<f64>> {
    let exact: BTreeMap<&str, usize> = levels.iter().map(|level| level.trim()).zip(0..).collect();
    if exact.len() < levels.len() {
        let name = &sheet.names[place];
        return Err(format!(
            "some of the model's categories of {name} differ only in spaces, which cells lose"
        )
        .into());
    }
    let mut alike = BTreeMap::new();
    for (level, &code) in &exact {
        alike.entry(Word::new(level, false)).and_modify(|own| *own = None).or_insert(Some(code));
    }
    let (mut codes, mut unknown) = (Vec::new(), Vec::new());
    for row in &sheet.rows {
        let text = row.cell(place);
        let code =
            exact.get(text).copied().or_else(|| *alike.get(&Word::new(text, decimal_comma))?);
        unknown.extend((code.is_none() && !marks.is_missing(text)).then_some(row));
        codes.push(code.map_or(f64::NAN, |code| code as f64));
    }
    if let Some(first) = unknown.first() {
        let complaint = sheet.complain(first, place, "is none of the model's categories");
        if 2 * unknown.len() > codes.len() {
            let some = &levels[..levels.len().min(3)];
            return Err(
                format!("{complaint}, such as {some:?}, and nor are most other cells").into()
            );
        }
        warn(&format!("{complaint}, and counts as missing"), unknown.len());
    }
    Ok(codes)
}
