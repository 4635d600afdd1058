//! Telling numbers from categories, and both from what a model cannot use.

use std::cmp::Ordering;
use std::collections::HashSet;

use crate::tabular::{Cell, Column, Result, Sheet, number};

/// A column is taken for identifiers or free text if it has more categories than the first, or more
/// than the second and nearly one for each row.
const MOST_CATEGORIES: usize = 1000;
const FEW_CATEGORIES: usize = 10;
const N_QUANTILES: usize = 50;

pub fn learn(
    sheet: &Sheet,
    place: usize,
    is_declared_category: bool,
    missing: &[String],
    decimal_comma: bool,
) -> Result<Column> {
    sheet.check_reaches(place)?;
    let name = &sheet.names[place];
    let refuse = |problem: &str| {
        format!("column {} ({name}) {problem}; leave it out with --ignore {}", place + 1, place + 1)
    };
    let texts = sheet.rows.iter().map(|row| row.cell(place));
    let distinct: HashSet<&str> = texts.filter(|text| !Cell::is_missing(text, missing)).collect();
    let n_numbers = distinct.iter().filter(|text| looks_like_a_number(text)).count();
    let is_category = is_declared_category || 2 * n_numbers < distinct.len();

    let mut cells = Vec::new();
    for row in &sheet.rows {
        cells.push(Cell::read(row.cell(place), is_category, missing, decimal_comma).map_err(|problem| {
            let advice = "mend it, list it under --missing, or list the column under --categories or --ignore";
            sheet.complain(row, place, &format!("{problem}; {advice}"))
        })?);
    }
    // No number is NaN. Missing cells come first.
    cells.sort_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
    let filled = &cells[cells.partition_point(|cell| *cell == Cell::Missing)..];
    let median = match filled.get(filled.len() / 2) {
        None => return Err(refuse("has only missing cells").into()),
        Some(&Cell::Number(median)) => median,
        Some(_) => 0.0,
    };
    let categories: Vec<_> = filled
        .chunk_by(PartialEq::eq)
        .filter_map(|same| match &same[0] {
            Cell::Category(word) => Some(word.clone()),
            _ => None,
        })
        .collect();

    let most = (filled.len() / 2).clamp(FEW_CATEGORIES, MOST_CATEGORIES);
    if categories.len() > most && !is_declared_category {
        let problem = format!(
            "looks like free text or identifiers, with {} different values",
            categories.len()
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
    Ok(Column {
        name: name.clone(),
        place,
        categories,
        median,
        has_missing: filled.len() < cells.len(),
        quantiles: (0..N_QUANTILES).map(quantile).collect(),
    })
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
