//! Chooses the label column of a CSV file, and reads its classes.
//!
//! A `Sheet` holds a CSV file's column names and rows, as text. A `Spelling` says how the file
//! writes numbers and missing values. A `Word` is a label or category as text, compared without
//! regard to letter case.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ndarray::Array1;
use robust_linear::pipeline::{Schema, Spelling, Word};

use super::flags::TableOptions;
use crate::tabular::{Result, Row, Sheet, WarningCounts, fold_case, print_stderr};

/// A numeric column with more distinct values than this is not taken for the label, unless
/// `--label` names it.
const MAX_NUMERIC_CLASSES: usize = 30;

/// Maps each label to the indices of the rows that have it.
pub type RowsByLabel = BTreeMap<Word, Vec<usize>>;

/// Maps each distinct value in `column` to the indices of the rows that have it.
pub fn rows_by_value(sheet: &Sheet, column: usize, spelling: &Spelling) -> RowsByLabel {
    let mut classes = RowsByLabel::new();
    for (index, row) in sheet.rows.iter().enumerate() {
        classes.entry(spelling.word(row.cell(column))).or_default().push(index);
    }
    classes
}

/// Guesses the label column among `candidates`: the last column if it looks like class labels, or
/// else the only text column. A sole text column with two values is also preferred to a last column
/// with more than two.
///
/// Fails if there is no good guess, or if a column other than the guess is named `label` or
/// `target`.
pub fn choose_column(sheet: &Sheet, candidates: &[usize], spelling: &Spelling) -> Result<usize> {
    let &last =
        candidates.last().ok_or("no column is left that has values and is not under --ignore")?;
    let is_text = |&column: &usize| {
        let is_not_number = |row: &&Row| spelling.number(row.cell(column)).is_none();
        2 * sheet.rows.iter().filter(is_not_number).count() > sheet.rows.len()
    };
    let classes = |column| rows_by_value(sheet, column, spelling);
    // Class labels take at least two values, and have at least two rows per value on average.
    let has_repeated_values =
        |classes: &RowsByLabel| (2..=sheet.rows.len() / 2).contains(&classes.len());
    let text_columns: Vec<usize> = candidates.iter().copied().filter(is_text).collect();

    let last_classes = classes(last);
    let last_is_measurement =
        !text_columns.contains(&last) && last_classes.len() > MAX_NUMERIC_CLASSES;
    let last_can_be_label = has_repeated_values(&last_classes) && !last_is_measurement;
    let is_better_than_last =
        |column| !last_can_be_label || (last_classes.len() > 2 && classes(column).len() == 2);
    let is_named_label =
        |&&column: &&usize| ["label", "target"].contains(&&*fold_case(&sheet.names[column]));
    let chosen: Result<usize> = match *text_columns {
        [only] if only != last && is_better_than_last(only) => {
            let name = &sheet.names[only];
            print_stderr(format!(
                "note: using {name}, the only text column, as the label; see --label"
            ));
            Ok(only)
        }
        _ if last_can_be_label || last_classes.len() <= 2 => Ok(last),
        _ => Err(format!(
            "the last column ({}) has {} different values, so it is not taken for the label; \
             choose one with --label",
            sheet.names[last],
            last_classes.len()
        )
        .into()),
    };
    let chosen = chosen?;
    match candidates.iter().rfind(is_named_label) {
        Some(&named) if named != chosen => {
            let [named, chosen] = [named, chosen].map(|column| &sheet.names[column]);
            Err(format!("the label may be {named} or {chosen}; choose one with --label").into())
        }
        _ => Ok(chosen),
    }
}

/// Reads the labels in `column`, and represents each class by its most common spelling. Fails if a
/// label is missing, if there is only one class, or if a class has only one row and
/// `allows_single_rows` is false.
pub fn read_classes(
    sheet: &Sheet,
    column: usize,
    flags: &TableOptions,
    spelling: &Spelling,
    allows_single_rows: bool,
) -> Result<RowsByLabel> {
    sheet.check_rows_have_columns(&[column])?;
    let label_of_row = |row: usize| flags.label_of(sheet.rows[row].cell(column), spelling);
    let mut classes = RowsByLabel::new();
    (0..sheet.rows.len()).for_each(|row| classes.entry(label_of_row(row)).or_default().push(row));
    let with_commonest_spelling = |rows: Vec<usize>| {
        // Maps each spelling to its count and its first row. `Reverse` gives a tie to the earlier
        // row.
        let mut counts = BTreeMap::new();
        for &row in &rows {
            counts.entry(sheet.rows[row].cell(column)).or_insert((0, Reverse(row))).0 += 1;
        }
        let commonest = counts.into_values().max().map_or(rows[0], |(_, Reverse(row))| row);
        (label_of_row(commonest), rows)
    };
    let classes = RowsByLabel::from_iter(classes.into_values().map(with_commonest_spelling));
    for (label, rows) in &classes {
        // If the labels are −1 and 1, `--missing -1` must be meant for the feature columns only. So
        // with two classes, a numeric label never counts as missing.
        let is_numeric_label = classes.len() <= 2 && spelling.number(label.as_str()).is_some();
        let is_missing =
            label.as_str().is_empty() || (spelling.is_missing(label.as_str()) && !is_numeric_label);
        let problem = match rows.len() {
            _ if is_missing => {
                "is a missing label; fill it in, delete the row, keep it with --not-missing"
            }
            _ if classes.len() == 1 => "is the label of every row; add others",
            1 if !allows_single_rows => {
                "is the only row with that label, and training and testing need one each; fix it, delete it"
            }
            _ => continue,
        };
        let problem = format!("{problem}, or choose a column with --label");
        return Err(sheet.cell_message(&sheet.rows[rows[0]], column, &problem).into());
    }
    Ok(classes)
}

/// Returns each row's label from `column`, spelled as in `known`. Any other label is an error, in
/// which `source` says where the known labels come from.
pub fn known_labels(
    sheet: &Sheet,
    column: usize,
    (known, schema): (&[Word], &Schema),
    source: &str,
) -> Result<Array1<Word>> {
    let mut respelled = WarningCounts::default();
    let labels = sheet.labels(column, (known, schema), &mut respelled);
    respelled.print("note");
    let unknown = |row| sheet.cell_message(row, column, &format!("is none of {source}, {known:?}"));
    sheet
        .rows
        .iter()
        .zip(labels)
        .map(|(row, label)| Ok(label.ok_or_else(|| unknown(row))?))
        .collect()
}
