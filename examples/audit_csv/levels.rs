//! Matches the cells of a categorical column to the audited model's levels (category names), so
//! that the audit encodes each cell as XGBoost or LightGBM would in production.
//!
//! A `Sheet` holds a CSV file's column names and rows, as text. A `Spelling` says how the file
//! writes numbers and missing values.

use std::collections::{BTreeMap, BTreeSet};

use robust_linear::pipeline::{Spelling, Word};

use crate::labelled::VariantPolicy;
use crate::tabular::{Result, Row, Sheet};

/// Rewrites cells of the column `index` that are variant spellings of the model's `levels`.
///
/// XGBoost and LightGBM match names exactly, but pandas' `read_csv` may have changed a cell first.
///
/// - If no cell matches a level until it is trimmed, the spaces are just padding and are removed.
/// - If only some cells need trimming, or a number is written differently from its level (`01`
///   and `1`), the result depends on how the file is read. That is an error unless `--spellings`
///   says whether to merge such variants.
pub fn normalise_spellings(
    sheet: &mut Sheet,
    index: usize,
    levels: &[String],
    policy: Option<VariantPolicy>,
) -> Result<()> {
    let known = BTreeSet::from_iter(levels.iter().map(String::as_str));
    let cells = BTreeSet::from_iter(sheet.rows.iter().map(|row| row.untrimmed_cell(index)));
    let spaces_are_padding = cells.is_disjoint(&known);
    // Three ways to look up a level, ignoring its surrounding spaces: by text (`Word::exact`
    // respects letter case, but equates `1.0` with `1`), by numeric value, and by text in any case.
    let by_text = by_key(levels, |level| Some(Word::exact(level)));
    let by_value = by_key(levels, |level| level.parse().ok().map(f64::to_bits));
    let by_text_in_any_case = by_key(levels, |level| Some(Word::from(level)));

    let mut respelled = BTreeMap::new();
    for &cell in cells.difference(&known) {
        let text = cell.trim();
        let same_text = by_text.get(&Word::exact(text)).copied().flatten();
        let same_value =
            text.parse().ok().and_then(|value: f64| *by_value.get(&value.to_bits())?);
        let new_cell = match (same_text, policy) {
            // Only padding differs, or only a trailing `.0`, so there is no doubt about the level.
            (Some(level), _) if spaces_are_padding || (text == cell && level.trim() == level) => {
                level
            }
            (_, Some(VariantPolicy::Merge)) => {
                let in_any_case = || *by_text_in_any_case.get(&text.into())?;
                same_text.or(same_value).or_else(in_any_case).unwrap_or(text)
            }
            (_, None) if same_text.or(same_value).is_some() => {
                let (level, name) =
                    (same_text.or(same_value).unwrap_or_default(), &sheet.names[index]);
                let row = sheet.rows.iter().find(|row| row.untrimmed_cell(index) == cell);
                return Err(format!(
                    "line {}: {cell:?} in the column {name} is not quite the model's category {level:?}; pass --spellings merge if the model gets it as that, or --spellings distinct if it gets an unknown one",
                    row.map_or(0, |row| row.line)
                )
                .into());
            }
            // An unknown category. Remove its padding, unless that would turn it into a level.
            _ if spaces_are_padding && !known.contains(text) => text,
            _ => cell,
        };
        respelled.extend((new_cell != cell).then(|| (cell.to_owned(), new_cell.to_owned())));
    }
    replace_cells(sheet, index, &respelled);
    Ok(())
}

/// Maps the `key` of each trimmed level to that level, or to `None` if several levels share the
/// key.
fn by_key<K: Ord>(levels: &[String], key: fn(&str) -> Option<K>) -> BTreeMap<K, Option<&str>> {
    let mut found = BTreeMap::new();
    for (key, level) in levels.iter().filter_map(|level| Some((key(level.trim())?, &**level))) {
        found.entry(key).and_modify(|entry| *entry = None).or_insert(Some(level));
    }
    found
}

/// Fails unless every number in the column `index` is a non-negative integer. The attacker switches
/// a categorical column only among such codes, so it could not reach other values.
pub fn check_codes(sheet: &Sheet, index: usize, spelling: &Spelling) -> Result<()> {
    let is_invalid = |row: &&Row| {
        number(row, index, spelling).is_some_and(|value| value < 0.0 || value.fract() != 0.0)
    };
    let problem = "is not a non-negative integer, as codes under --categories must be; give the column --range and --scale instead";
    sheet
        .rows
        .iter()
        .find(is_invalid)
        .map_or(Ok(()), |row| Err(sheet.cell_message(row, index, problem).into()))
}

/// Makes the `--missing` `markers` mean "missing" even if they are also among the model's `levels`.
/// The encoder would read such a cell as the level, so the cell is replaced by a marker that is not
/// a level.
pub fn clear_missing(sheet: &mut Sheet, index: usize, levels: &[String], markers: &[String]) {
    let safe_marker =
        ["", "NaN", "null"].into_iter().find(|marker| levels.iter().all(|level| level != marker));
    let is_marker = |level: &&String| markers.iter().any(|marker| marker.trim() == level.trim());
    let cleared = levels
        .iter()
        .filter(is_marker)
        .map(|level| (level.clone(), safe_marker.unwrap_or("?").into()));
    replace_cells(sheet, index, &cleared.collect());
}

fn replace_cells(sheet: &mut Sheet, index: usize, replacements: &BTreeMap<String, String>) {
    for row in &mut sheet.rows {
        if let Some(new) = replacements.get(row.untrimmed_cell(index)) {
            let cell = |(column, cell)| if column == index { new.as_str() } else { cell };
            row.cells = row.cells.iter().enumerate().map(cell).collect();
        }
    }
}

/// Returns the number in a cell, or `None` if the cell is text or missing.
fn number(row: &Row, index: usize, spelling: &Spelling) -> Option<f64> {
    spelling.number(row.cell(index)).filter(|_| !spelling.is_missing(row.cell(index)))
}
