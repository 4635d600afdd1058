//! Choosing the column to predict, and reading its classes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use robust_linear::pipeline::{Spelling, Word};

use super::flags::TableOptions;
use crate::tabular::{Result, Row, Sheet, folded, tell};

/// A column with more distinct numbers is taken for a measurement, unless --label names it.
const MOST_NUMBERED_CLASSES: usize = 30;

/// Each label with the rows that have it.
pub type Classes = BTreeMap<Word, Vec<usize>>;

pub fn group(sheet: &Sheet, column: usize, spelling: &Spelling) -> Classes {
    let mut classes = Classes::new();
    for (index, row) in sheet.rows.iter().enumerate() {
        classes.entry(spelling.word(row.cell(column))).or_default().push(index);
    }
    classes
}

/// The last of the `candidates` if it can be a label, or else the only column of words that can.
pub fn choose(sheet: &Sheet, candidates: &[usize], spelling: &Spelling) -> Result<usize> {
    let &last =
        candidates.last().ok_or("no column is left that has values and is not under --ignore")?;
    let has_words = |&column: &usize| {
        let is_word = |row: &&Row| spelling.number(row.cell(column)).is_none();
        2 * sheet.rows.iter().filter(is_word).count() > sheet.rows.len()
    };
    let classes = |column| group(sheet, column, spelling);
    let repeats = |classes: &Classes| (2..=sheet.rows.len() / 2).contains(&classes.len());
    let words: Vec<usize> = candidates.iter().copied().filter(has_words).collect();

    let own = classes(last);
    let is_measurement = !words.contains(&last) && own.len() > MOST_NUMBERED_CLASSES;
    let can_be_label = repeats(&own) && !is_measurement;
    // Beside the only two words of a table, a column of many numbers is one more feature.
    let is_better = |column| !can_be_label || (own.len() > 2 && classes(column).len() == 2);
    let is_named_so =
        |&&column: &&usize| ["label", "target"].contains(&&*folded(&sheet.names[column]));
    let chosen: Result<usize> = match *words {
        [only] if only != last && is_better(only) => {
            let name = &sheet.names[only];
            tell(format!(
                "note: took {name}, the only column of words, for the label; see --label"
            ));
            Ok(only)
        }
        _ if can_be_label || own.len() <= 2 => Ok(last),
        _ => Err(format!(
            "the last column ({}) has {} different values, so it is not taken for the label; \
             choose one with --label",
            sheet.names[last],
            own.len()
        )
        .into()),
    };
    let chosen = chosen?;
    match candidates.iter().rfind(is_named_so) {
        Some(&named) if named != chosen => {
            let [named, chosen] = [named, chosen].map(|column| &sheet.names[column]);
            Err(format!("the label may be {named} or {chosen}; choose one with --label").into())
        }
        _ => Ok(chosen),
    }
}

/// The classes of a training file, of which there are at least two, with two rows each. Each label
/// has its commonest spelling.
pub fn read(
    sheet: &Sheet,
    column: usize,
    flags: &TableOptions,
    spelling: &Spelling,
) -> Result<Classes> {
    sheet.check_reaches(column)?;
    let word = |row: usize| flags.label_of(sheet.rows[row].cell(column), spelling);
    let mut classes = Classes::new();
    (0..sheet.rows.len()).for_each(|row| classes.entry(word(row)).or_default().push(row));
    let respelled = |rows: Vec<usize>| {
        let mut counts = BTreeMap::new();
        for &row in &rows {
            counts.entry(sheet.rows[row].cell(column)).or_insert((0, Reverse(row))).0 += 1;
        }
        let commonest = counts.into_values().max().map_or(rows[0], |(_, Reverse(row))| row);
        (word(commonest), rows)
    };
    let classes = Classes::from_iter(classes.into_values().map(respelled));
    for (label, rows) in &classes {
        // A marker such as −1 is meant for other columns, if it is one of just two labels.
        let is_marker = classes.len() <= 2 && spelling.number(label.as_str()).is_some();
        let is_missing =
            label.as_str().is_empty() || (spelling.is_missing(label.as_str()) && !is_marker);
        let problem = match rows.len() {
            _ if is_missing => {
                "is a missing label; fill it in, delete the row, keep it with --not-missing"
            }
            _ if classes.len() == 1 => "is the label of every row; add others",
            1 => {
                "is the only row with that label, and training and testing need one each; mend it, delete it"
            }
            _ => continue,
        };
        let problem = format!("{problem}, or choose a column with --label");
        return Err(sheet.complain(&sheet.rows[rows[0]], column, &problem).into());
    }
    Ok(classes)
}
