//! Telling numbers from categories, and both from what a model cannot use.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use crate::tabular::{Cell, Column, Marks, Result, Sheet, number, unquoted};

/// A column is taken for identifiers or free text if it has more categories than the first, or more
/// than the second and nearly one for each row.
const MOST_CATEGORIES: usize = 1000;
const FEW_CATEGORIES: usize = 10;
const N_QUANTILES: usize = 50;

/// What is known of a column before its cells are read.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Unknown,
    Category,
    /// One of the 0/1 columns of a category.
    Level,
}

/// Whether the column at `place` has no value in any row.
pub fn has_no_values(sheet: &Sheet, place: usize, marks: &Marks<'_>) -> bool {
    sheet.rows.iter().all(|row| marks.is_missing(unquoted(row.cell(place))))
}

pub fn learn(
    sheet: &Sheet,
    place: usize,
    role: Role,
    marks: &Marks<'_>,
    decimal_comma: bool,
) -> Result<Column> {
    sheet.check_reaches(place)?;
    let name = &sheet.names[place];
    let refuse = |problem: &str| {
        format!("column {} ({name}) {problem}; leave it out with --ignore {}", place + 1, place + 1)
    };
    let texts = sheet.rows.iter().map(|row| row.cell(place));
    let (gaps, distinct): (BTreeSet<&str>, BTreeSet<&str>) =
        texts.partition(|text| Cell::is_missing(unquoted(text), marks.missing));
    let n_numbers = distinct.iter().filter(|text| looks_like_a_number(text)).count();
    let is_category = match role {
        Role::Unknown => 2 * n_numbers < distinct.len() || distinct.is_empty(),
        role => role == Role::Category,
    };
    let mut column = Column {
        name: name.clone(),
        place,
        categories: Vec::new(),
        median: 0.0,
        has_missing: false,
        is_flag: role == Role::Level,
        not_missing: if is_category { marks.not_missing.to_vec() } else { Vec::new() },
        quantiles: Vec::new(),
    };
    let is_gap = |text: &&str| !is_category || marks.is_missing(text);
    let merged: Vec<&str> = gaps.into_iter().filter(is_gap).collect();
    if merged.iter().any(|text| !text.eq_ignore_ascii_case(merged[0])) {
        let advice = if is_category { "; keep one as a category with --not-missing" } else { "" };
        eprintln!(
            "note: column {} ({name}) has several kinds of missing cell, {merged:?}, which count as one{advice}",
            place + 1
        );
    }

    let mut cells = Vec::new();
    for row in &sheet.rows {
        cells.push(column.read(row.cell(place), is_category, marks.missing, decimal_comma).map_err(|problem| {
            let advice = "mend it, list it under --missing, or list the column under --categories or --ignore";
            sheet.complain(row, place, &format!("{problem}; {advice}"))
        })?);
    }
    // No number is NaN. Missing cells come first.
    cells.sort_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
    let filled = &cells[cells.partition_point(|cell| *cell == Cell::Missing)..];
    // A missing level reads as 0, so that no row gets two.
    if let Some(&Cell::Number(median)) = filled.get(filled.len() / 2)
        && role != Role::Level
    {
        column.median = median;
    }
    column.categories = filled
        .chunk_by(PartialEq::eq)
        .filter_map(|same| match &same[0] {
            Cell::Category(word) => Some(word.clone()),
            _ => None,
        })
        .collect();

    let most = (filled.len() / 2).clamp(FEW_CATEGORIES, MOST_CATEGORIES);
    if column.categories.len() > most && role != Role::Category {
        let problem = format!(
            "looks like free text or identifiers, with {} different values",
            column.categories.len()
        );
        return Err(
            format!("{}, or keep it with --categories {}", refuse(&problem), place + 1).into()
        );
    }
    if are_serial_numbers(filled) {
        eprintln!(
            "warning: {}",
            refuse("looks like identifiers, with another whole number in each row")
        );
    }
    let quantile = |index: usize| cells[(2 * index + 1) * cells.len() / (2 * N_QUANTILES)].clone();
    column.quantiles = (0..N_QUANTILES).map(quantile).collect();
    column.has_missing = filled.len() < cells.len();
    Ok(column)
}

/// Also true of `$1,200` and `5%`, which must be refused and not become categories.
fn looks_like_a_number(text: &str) -> bool {
    let is_ornament = |letter: char| letter.is_whitespace() || ".,'’%()$€£¥".contains(letter);
    number(&text.replace(is_ornament, ""), false).or(number(text, false)).is_some()
}

fn are_serial_numbers(sorted: &[Cell]) -> bool {
    let is_whole = |cell: &Cell| matches!(cell, Cell::Number(value) if value.fract() == 0.0);
    sorted.len() > N_QUANTILES && sorted.iter().all(is_whole) && sorted.is_sorted_by(|a, b| a < b)
}
